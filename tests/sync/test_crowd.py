"""Twenty machines on one token, which together want more than twice its budget."""

from collections import Counter

MACHINES = 20


def run_together(team, crowd, seconds):
    """Ties always go to the same machine, as they would to the nearest."""
    due, end = dict.fromkeys(crowd, team.time.now()), team.time.now() + seconds
    while team.time.now() < end:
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

    def is_level(machine):
        bodies = [row.body for row in machine.cache.rows.each("memories")]
        return not machine.pending and bodies == ["Text"] * len(titles)

    for _ in range(60):
        run_together(team, crowd, 15)
        if all(map(is_level, crowd)):
            break
    assert all(is_level(m) and m.titles("memories") == sorted(titles) for m in crowd)

    team.notion.log.clear()
    before, late = [m.engine.runner.requests for m in crowd], team.add("facts", "Late")
    for machine in crowd:
        machine.create("tasks", machine.name)
    run_together(team, crowd, 300)
    assert all(machine.row(late) and not machine.pending for machine in crowd)
    assert len(team.notion.rows(team.db("tasks"))) == MACHINES
    statuses = Counter(entry.status for entry in team.notion.log)
    shares = [m.engine.runner.requests - n for m, n in zip(crowd, before, strict=True)]
    assert statuses[429] < statuses[200] / 4 and min(shares) > max(shares) / 2
    for machine in crowd:
        machine.check()
