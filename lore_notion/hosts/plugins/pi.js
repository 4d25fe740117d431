export default function (pi) {
  const send = (name, context, more) => {
    const session = context.sessionManager;
    const ids = { session_id: session.getSessionId(), transcript_path: session.getSessionFile() };
    return hook(name, { ...ids, cwd: context.cwd, ...more }, (text) => context.ui.notify(text, "warning"));
  };
  const message = (content) => ({ customType: "lore", content, display: false });

  pi.on("before_agent_start", async ({ prompt }, context) => {
    const text = await send("wakeup", context, { prompt });
    if (text) return { message: message(text) };
  });
  pi.on("session_compact", async ({ compactionEntry }, context) => {
    const text = await send("wakeup", context, { source: "compact", id: compactionEntry.id });
    if (text) pi.sendMessage(message(text), { deliverAs: "steer" });
  });
  pi.on("agent_end", async (_, context) => void (await send("autosave", context)));
  pi.on("session_shutdown", async (_, context) => void (await send("session-end", context)));
}
