"""A stored body with many kinds of block."""

UPLOAD = (
    "https://prod-files-secure.s3.us-west-2.amazonaws.com/a/b/rack%20plan.png"
    "?X-Amz-Algorithm=AWS4&X-Amz-Signature=abc"
)
ADA = '<mention-user url="user://11111111-1111-4111-8111-111111111111">Ada</mention-user>'
TABLE = """<table header-row="true">
<tr>
<td>Host</td>
<td>Port</td>
</tr>
<tr>
<td>zanzibar</td>
<td>**8443**</td>
</tr>
</table>"""
TOGGLE = """<details>
<summary>Rollback</summary>
\tRun [deploy.sh](http://deploy.sh) with <span color="red">great care</span>, 2 \\* 3 times.
\t- [ ] Tell the quartermaster
</details>"""
CALLOUT = '<callout icon="💡" color="blue_bg">\n\tNever on Fridays.\n</callout>'
PAGE = "\n".join(["## Hosts", TABLE, TOGGLE, CALLOUT])
