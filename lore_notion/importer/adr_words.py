"""The words in which decision records state their status, date and authors, in several languages.

A word that is not here is not guessed at: the import names it, and `--map` gives it a meaning.
"""

import re

from lore_notion.model.fields import Field
from lore_notion.model.registry import RECORDS

STATUS = RECORDS["memory"].fields[Field.STATUS]

STATUS_LABEL = (
    r"(?:(?:current|decision|adr) )?(?:status|state)|estado|estatus|statut|[ée]tat|stato|situação"
    r"|zustand|статус|состояние|状态|狀態|状態|ステータス|상태"
)
DATE_LABEL = (
    r"(?:decision )?date(?: decided| of decision)?|decided(?: on| at)?|datum|fecha|data|дата"
    r"|日期|日付|날짜"
)
AUTHOR_LABEL = (
    r"deciders?|decision[- ]makers?|owners?|authors?|author\(s\)|entscheider|autor(?:es|en)?"
    r"|auteurs?|décideurs|авторы?|作者|決定者"
)

_MORE_WORDS = {
    "proposed": r"proposal|under discussion|propuest[oa]|borrador|propos[ée]e?"
    r"|brouillon|propost[oa]|rascunho|vorgeschlagen|entwurf|voorgesteld|предложен[оа]?"
    r"|черновик|已?提议|提案|草案|제안",
    "accepted": r"implemented|agreed|active|aceptad[oa]|aprobad[oa]|accept[ée]e?|approuvée?"
    r"|aceit[oa]|aprovad[oa]|accettat[oa]|akzeptiert|angenommen|entschieden|geaccepteerd|принят[оа]?"
    r"|通过|完成|已接受|已采纳|承認|採用|승인",
    "rejected": r"rechazad[oa]|rejetée?|refusée?|rejeitad[oa]|rifiutat[oa]|abgelehnt|verworfen"
    r"|afgewezen|отклон[её]н[оа]?|已拒绝|却下|不採用|거부",
    "deprecated": r"reverted|reversed|revoked|obsolet[oa]|obsoleted|obsolète|dépréciée?"
    r"|deprecad[oa]|veraltet|устарел[оа]?|已废弃|已弃用|廃止|非推奨|폐기",
    "superseded": r"superceded|reemplazad[oa]|sustituid[oa]|remplacée?|substitu[íi]d[oa]"
    r"|sostituit[oa]|ersetzt durch|abgelöst|überholt|замен[её]н[оа]?|已取代|已替代",
}
# Chinese, Japanese and Korean put no space after a word.
STATUS_WORD = re.compile(
    "|".join(
        rf"(?<![^\W\d_])(?P<{name}>{'|'.join([name, *STATUS.option_aka[name], more])})"
        r"(?:(?![^\W\d_])|(?<=[\u3040-\ud7ff])(?!待|前|未|さ|し))"
        for name, more in _MORE_WORDS.items()
    ),
    re.IGNORECASE,
)
