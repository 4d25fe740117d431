"""Twenty machines on one token, which together want more than twice its budget."""

from collections import Counter

MACHINES = 20


def run_together(team, crowd, seconds, until=lambda: False):
    """Ties always go to the same machine, as they would to the nearest."""
    due, end = dict.fromkeys(crowd, team.time.now()), team.time.now() + seconds
    while team.time.now() < end and not until():
        machine = min(due, key=due.get)
        team.wait(max(0, due[machine] - team.time.now()))
        due[machine] = team.time.now() + machine.engine.step()


def test_they_back_off_all_converge_and_none_starves(make_team):
    team = make_team(requests_per_minute=180)
    token = team.notion.add_token("shared")
    titles = [f"Typed {number}" for number in range(5)]
    for title in titles:
        team.add("memories", title, "Text")
    crowd = [team.replica(token=token) for _ in range(MACHINES)]
    for machine in crowd:
        titles.append(machine.row(machine.create("memories", machine.name, "Text")).title)
    run_together(team, crowd, 900)
    assert all(m.titles("memories") == sorted(titles) and not m.pending for m in crowd)
    assert all(row.body == "Text" for m in crowd for row in m.cache.rows.each("memories"))

    team.notion.log.clear()
    before, began = [m.engine.runner.requests for m in crowd], team.time.now()
    late = team.add("facts", "Late")
    for machine in crowd:
        machine.create("tasks", machine.name)
    run_together(
        team, crowd, 600, until=lambda: not any(m.pending or not m.row(late) for m in crowd)
    )
    print("ALL", team.time.now() - began)
    assert team.time.now() - began < 300
    run_together(team, crowd, began + 600 - team.time.now())
    statuses = Counter(entry.status for entry in team.notion.log)
    shares = [m.engine.runner.requests - n for m, n in zip(crowd, before, strict=True)]
    print(statuses, shares)
    assert 0 < statuses[429] < statuses[200] / 4
    assert min(shares) > max(shares) / 3
    assert len(team.notion.rows(team.db("tasks"))) == MACHINES
    for machine in crowd:
        machine.check()
