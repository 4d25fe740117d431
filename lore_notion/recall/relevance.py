"""Whether a hit bears on the query. Its score cannot say: that is relative to the best hit."""

from lore_notion.model.words import query_terms

_MIN_COSINE = 0.55
_MIN_COSINE_WITH_SHARED_WORDS = 0.3


def stems(text: str) -> set[str]:
    return {term[:5] for term in query_terms(text)}


def is_clear_match(query: str, title: str, text: str, cosine: float | None) -> bool:
    in_query, in_title = stems(query), stems(title)
    shared = in_query & stems(f"{title} {text}")
    covers_query = 2 * len(shared) > len(in_query)
    covers_title = 3 * len(in_query & in_title) >= max(6, len(in_title))
    shares_words = len(shared) >= 2 and (covers_query or covers_title)
    if cosine is None:
        return shares_words
    least = _MIN_COSINE_WITH_SHARED_WORDS if shares_words else _MIN_COSINE
    return len(in_query) >= 2 and cosine >= least
