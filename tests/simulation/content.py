"""The oracle for exact content: every block, span and range that was written, and who saw it go."""

from collections import Counter, defaultdict

from lore_notion.document.read import parse
from lore_notion.document.tree import Version, walk
from lore_notion.model.registry import DETAIL
from tests.simulation import claims, ledger
from tests.simulation.ledger import MARK

DATE = "Review By"


class Content:
    """A row is noted under the id that its writer knew, which may be provisional."""

    def __init__(self, world):
        self._world = world
        self._notion = world.team.notion
        self._written, self._replaced = defaultdict(set), defaultdict(set)
        self._births = {}  # a block's name, to the number and the writer of the edit that gave it
        self._removers = defaultdict(set)
        self._given = defaultdict(list)  # page, field and part, to each form that a person gave it
        self.overruled = (
            set()
        )  # page and field, where a conflict was resolved against a person's edit

    def in_notion(self, page):
        return claims.of_notion(self._notion.blocks(page))

    def person_wrote(self, page, before=()):
        self._note((None, page), set(before), set(self.in_notion(page)))

    def replica_wrote(self, replica, row_id, before, after):
        """What only Notion can remove stays, even if the new text leaves it out."""
        fixed = claims.of_tree([block for block in walk(before) if block.is_fixed])
        stays = {claim for claim in fixed if claim.aspect not in ("parent", "after")}
        self._note(
            (replica, row_id), set(claims.of_tree(before)), set(claims.of_tree(after)) | stays
        )

    def gave_up(self, replica, row_id, passage, body):
        """The losing side of a conflict. `body` has what is left of its blocks, which must stay."""
        lost = claims.of_tree(parse(passage or ""))
        left = set(claims.of_tree(parse(body)))
        gone = {claim.block for claim in lost} - {claim.block for claim in left}
        self._replaced[replica, row_id] |= {*(set(lost) - left), *gone}

    def _note(self, row, before, after):
        self._written[row] |= after - before
        self._replaced[row] |= before - after
        was, now = ({claim.block for claim in side} for side in (before, after))
        self._births = dict.fromkeys(now - was, (len(self._births), row)) | self._births
        for name in was - now:
            self._removers[name].add(row)

    def _succeeds(self, new, old):
        """Whether `new` may be `old` rewritten: whoever took that name away gave a later one."""
        if old not in self._births or new not in self._births:
            return False
        (born, writer), (old_born, _) = self._births[new], self._births[old]
        return born > old_born and any(
            writer == remover or self._succeeds_through(new, old_born, remover)
            for remover in self._removers[old]
        )

    def _succeeds_through(self, new, after, writer):
        between = (n for n, (born, by) in self._births.items() if by == writer and born > after)
        return any(self._succeeds(new, name) for name in between)

    def _carries(self, source, claim):
        """A colour or a line of code stays if an edit replaces the word that names its block."""
        stays = source.aspect in ("attributes", "line") and source.value
        return stays and source[1:] == claim[1:] and self._succeeds(claim.block, source.block)

    def person_gave(self, page, field, value):
        """Notes the formatting of each word of a title, or the end of a range."""
        edit = self._world.ledger.new_mark(None)
        self._world.ledger.wrote(None, page, [field], [value, edit])
        for part, form in self._parts(page, field).items():
            given = self._given[page, field, part]
            if not given or given[-1][0] != form:
                given.append((form, edit))

    def _cell(self, page, field):
        world = self._world
        return self._notion.cell_json(page, world.column(world.database_of(page), field))

    def _parts(self, page, field):
        cell = self._cell(page, field)
        if field == DATE:
            return {"end": cell and cell["end"]}
        runs = claims.rich_text(cell)
        return {text: style for text, style in runs if MARK.fullmatch(text) or text == "@Ada"}

    def judge(self, pages):
        written, replaced = self._by_page(self._written), self._by_page(self._replaced)
        for page in self._world.pages():
            standing = self.in_notion(page)
            # No line break bounds a quote at either end of a page, so a longer line matches it too.
            quoted = {word for old in self._notion.inner_matches for word in MARK.findall(old)}
            if any(claim.block in quoted for claim in written[page]):
                self._world.ledger.limits[ledger.EDGE_RACE] += 1
            else:
                self._blocks_stand(page, standing, written[page], replaced[page])
                doubles = self._created_with(page, pages)
                anybodys = set().union(*(written[other] for other in doubles))
                self._nothing_made_up(page, set(standing) - anybodys, written[page])
            for replica in self._world.replicas if "archived" not in pages[page] else ():
                self._equals_notion(replica, replica.row(page), standing)
        self._cells_stand()
        assert not self._notion.damaged_uploads, "an upload was damaged"
        assert not self._notion.synced_rewrites, "a synced original was rewritten"

    def _nothing_made_up(self, page, unwritten, written):
        """A block that holds an upload or the like keeps its form, and takes only the new text."""
        blocks = walk(parse(self._notion.body(page)))
        holders = [block.with_children(()) for block in blocks if block.holds_fixed]
        forms = {c for c in claims.of_tree(holders) if c.aspect in ("type", "attributes")}
        for claim in unwritten - forms:
            carried = any(self._carries(source, claim) for source in written)
            assert carried or claim.aspect in ("after", "parent"), f"nobody wrote {claim} in {page}"

    def _created_with(self, page, pages):
        """The page, and any other that the same create made by committing very late."""
        receipt = pages[page].get("Lore ID")
        if receipt not in self._world.ledger.very_late:
            return [page]
        return [other for other, values in pages.items() if values.get("Lore ID") == receipt]

    def _by_page(self, noted):
        found = defaultdict(set)
        for (replica, row_id), made in noted.items():
            found[replica.row(row_id).id if replica else row_id] |= made
        return found

    def _blocks_stand(self, page, standing, written, replaced):
        kept = set()
        for replica in self._world.replicas:
            if row := replica.row(page):
                texts = [
                    c.ours for c in replica.cache.conflicts.of_row(row.key) if c.field == "body"
                ]
                for text in filter(None, [*texts, row.archived and row.body]):
                    kept |= set(claims.of_tree(parse(text)))
        # A passage is kept without the blocks around it, and children outlive a block's own text.
        unplaced = {c.block for c in kept | replaced if getattr(c, "aspect", "") == "type"}
        order = [claim.block for claim in standing if claim.aspect == "type"]
        for claim in sorted(written - replaced - kept - set(standing), key=repr):
            if claim.aspect == "after":
                if claim.block in order and claim.value in order and claim.block not in unplaced:
                    in_order = order.index(claim.value) < order.index(claim.block)
                    if not in_order and claim.value not in unplaced:
                        back = self._world.ledger.brought_back
                        assert back[claim.block] and back[claim.value], f"{claim} fails in {page}"
                        self._world.ledger.limits[ledger.ORDER] += 1
            elif claim.block not in replaced:
                now = [c for c in standing if c[:2] == claim[:2]]
                moved = claim.aspect == "parent" and unplaced & {claim.block, *claim.value}
                others = (c for c in (*standing, *kept, *replaced) if isinstance(c, claims.Claim))
                passed_on = any(self._carries(claim, other) for other in others)
                inherited = claim.aspect == "attributes" and any(
                    self._carries(source, c) for source in written for c in now
                )
                if not (moved or passed_on or inherited):
                    late = claim.aspect == "parent" and claim.block in self._world.ledger.very_late
                    deeper = late and now and all(len(c.value) > len(claim.value) for c in now)
                    assert deeper, f"{claim} is {now or 'lost'} in {page}"
                    self._world.ledger.limits[ledger.VERY_LATE] += 1  # put inside its tag twice

    def _equals_notion(self, replica, row, standing):
        said = f"{replica.name}: {row.id} differs from Notion in its"
        tree = parse(row.body)
        assert Counter(claims.of_tree(tree)) == Counter(standing), f"{said} blocks"
        # One on v1 also reads v2, when a write needs it.
        trees = (parse(self._notion.body(row.id, version), version) for version in Version)
        assert tree in trees, f"{said} tree"
        spans = row.local.get(DETAIL + "Title", {"spans": [{"text": row.title}]})["spans"]
        title = claims.rich_text(self._cell(row.id, "Title"))
        assert claims.rich_text([_as_item(span) for span in spans]) == title, f"{said} title"
        end = row.local.get(DETAIL + DATE, {}).get("end")
        assert end == self._parts(row.id, DATE)["end"], f"{said} range"

    def _cells_stand(self):
        book = self._world.ledger
        for (page, field, part), given in self._given.items():
            (form, edit), now = given[-1], self._parts(page, field)
            if now.get(part, form) == form:
                continue
            if book.raced(edit, field):
                book.limits[ledger.RACE] += 1
            else:
                assert (page, field) in self.overruled, (
                    f"{part} in {field} of {page} is {now[part]}, not {form}"
                )


def _as_item(span):
    kind = next((kind for kind in ("mention", "equation") if kind in span), "text")
    style = {name: on for name, on in span.items() if on is True}
    style["color"] = span.get("color", "default")
    return {
        "type": kind,
        "plain_text": span["text"],
        "annotations": style,
        "href": span.get("link"),
    }
