"""What a chatbot says around the text that it was asked for: preambles, closing notes, disclosures and refusals.

Each pattern needs words about the task or about being a model, so that prose with the same shape is left alone.
"""

import re
from bisect import bisect_right
from itertools import pairwise
from typing import NamedTuple

from evaluator.data.prose import sentence_ends


class Phrases(NamedTuple):
    """One language's stock phrases, as regular expressions that ignore case.

    A preamble is `here_is` with a word for `reworked` and one for `text`, as in "Here is the polished version:".
    A word that says both, such as "paraphrase", is under both. `cue` lists what every `disclosure` holds one of.
    """

    assent: str
    here_is: str
    reworked: str
    text: str
    cue: tuple[str, ...]
    disclosure: str
    refusal: str


PHRASES = {
    "en": Phrases(
        assent=r"sure(?: thing)?|certainly|of course|absolutely|okay",
        here_is=r"here(?:'s| is| are)|below is",
        reworked=r"rewrit|rephras|paraphras|reword|polish|revised|edited|refined|improved|simpl|clear|easier|alternat"
        r"|concise|casual|informal|corrected",
        text=r"version|text\b|paragraph|passage|explanation|answer|response|essay|summary|content|sentences"
        r"|way to (?:understand|explain|say|put)|rewrite|rephras|paraphrase|rewording",
        cue=("AI", "ntelligence", "anguage model"),
        disclosure=r"(?:I'm|I am|as(?=[^.]{0,80},? I\b)) (?:just |only |simply )?an? (?:text-based )?"
        r"(?:(?:(?:AI|artificial intelligence)[ -](?:\w+ )?(?:model|assistant|chatbot|system)"
        r"|(?:large )?language model)\b(?! (?:researcher|developer|engineer|user))"
        r"|(?:AI|artificial intelligence)(?=[,.;!]| (?:I|and|but|so|with|that|developed|trained|created|designed)\b))",
        refusal=r"as an ai|i(?:'m| am) (?:sorry|afraid),? (?:but )?(?:i|as)\b|i(?:'m| am) (?:unable|not able) to"
        r"|i can(?:not|'t) (?:help|assist|answer|provide|comply|fulfil)",
    ),
    "de": Phrases(
        assent=r"natürlich|gerne?|sicher|klar|selbstverständlich",
        here_is=r"hier (?:ist|sind|kommt|folgt)",
        reworked=r"umformul|umgeschrieb|überarbeit|paraphras|vereinfach|verbessert|korrigiert|neu formul",
        text=r"text|version|fassung|absatz|antwort|aufsatz|zusammenfassung|umformulierung|paraphrase",
        cue=("KI", "AI", "prachmodell", "ntelligenz"),
        disclosure=r"(?:ich bin (?:nur )?eine?|da ich (?:nur )?eine?|als(?=[^.]{0,80}\bich\b)) "
        r"(?:(?:KI|AI)[- ](?:basiertes |gestütztes )?)?(?:großes )?"
        r"(?:Sprachmodell|(?<=I-)(?:Modell|Assistent)|KI|künstliche Intelligenz)"
        r"(?=[,.;!]| (?:und|bin|habe|kann|darf|verfüge|besitze|weiß|von)\b)",
        refusal=r"(?:es )?tut mir leid, (?:aber )?(?:ich|das|dabei) kann"
        r"|ich kann (?:\w+ ){0,3}nicht (?:helfen|beantworten)",
    ),
    "es": Phrases(
        assent=r"claro(?: que sí)?|por supuesto|desde luego|con gusto",
        here_is=r"aquí (?:está|tienes?|hay|va|te (?:dejo|presento))"
        r"|a continuación,? (?:se |te |le )?(?:presenta|presento|muestra)",
        reworked=r"reescri|reformul|parafrase|paráfrasis|revisad|mejorad|pulid|simplificad|corregid",
        text=r"texto|versión|párrafo|respuesta|ensayo|resumen|paráfrasis|reformulación",
        cue=("IA", "de lenguaje", "nteligencia"),
        disclosure=r"(?:soy (?:solo |sólo )?|(?:^|(?<=[.!?,] )|(?<=pero ))como )(?:una? )?"
        r"(?:modelo de lenguaje(?: de| basado en)?(?: IA| inteligencia artificial)?"
        r"|(?:modelo de |asistente de )?(?:IA|inteligencia artificial))"
        r"(?: (?:desarrollad|entrenad|cread)[oa] por \w+)?"
        r",? (?:y |yo )?(?:no )?(?:tengo|puedo|soy|estoy|poseo|carezco)\b"
        r"|soy (?:solo |sólo )?una? (?:modelo de lenguaje|IA\b|inteligencia artificial)",
        refusal=r"lo siento,? (?:pero )?no puedo|no puedo (?:ayudar|responder|proporcionar)",
    ),
    "fr": Phrases(
        assent=r"bien sûr|certainement|avec plaisir",
        here_is=r"voici",
        reworked=r"reformul|réécri|paraphras|révisé|amélioré|simplifié|corrigé",
        text=r"texte|version|paragraphe|réponse|résumé|reformulation|réécriture",
        cue=("IA", "de langage", "ntelligence"),
        disclosure=r"(?:je suis une? |en tant qu(?:e |')(?=[^.]{0,80}\bj[e']))"
        r"(?:modèle de langage|IA\b|intelligence artificielle)",
        refusal=r"désolée?, (?:mais )?je ne (?:peux|suis) pas|je ne peux pas (?:vous aider|répondre|fournir)",
    ),
    "pt": Phrases(
        assent=r"claro|com certeza|certamente",
        here_is=r"aqui está|segue",
        reworked=r"reescrit|reformul|parafrase|revisad|melhorad|simplificad|corrigid",
        text=r"texto|versão|parágrafo|resposta|resumo",
        cue=("IA", "de linguagem", "nteligência"),
        disclosure=r"sou uma? (?:modelo de linguagem|IA\b|inteligência artificial)"
        r"|como (?:uma? )?(?:modelo de linguagem(?: de IA)?|IA|inteligência artificial),? (?:eu |não (?:tenho|posso))",
        refusal=r"(?:desculpe|sinto muito), (?:mas )?não posso",
    ),
    "ru": Phrases(
        assent=r"конечно|разумеется",
        here_is=r"вот",
        reworked=r"перепис|перефраз|переработ|отредактир|улучшен|упрощ|исправлен",
        text=r"текст|верси|вариант|абзац|ответ",
        cue=("ИИ", "зыковая модель", "нтеллект"),
        disclosure=r"(?:я (?:- |всего лишь )?|как (?=[^.]{0,60}, я\b))(?:языковая модель|ИИ|искусственный интеллект)"
        r"(?=[,.]| и | ИИ)",
        refusal=r"(?:извините|к сожалению), (?:но )?я не могу",
    ),
    "zh": Phrases(
        assent=r"好的|当然(?:可以)?|没问题",
        here_is=r"以下[是为]|下面是|这是",
        reworked=r"润色|改写|重写|修改后|优化后|简化",
        text=r"文本|版本|内容|段落|文章|回答|结果",
        cue=("AI", "人工智能", "语言模型"),
        disclosure=r"(?:我只?是|作为(?=[^。]{0,20}[，,]\s?我))一?[个名款]?\s?(?:AI|人工智能|大?型?语言模型)\s?"
        r"(?:语言模型|模型|助手)?[，,。]",
        refusal=r"(?:抱歉|对不起)[，,]\s?我(?:无法|不能)",
    ),
}

_GAP = r"[\s*#_]{0,10}"
_CLAUSE = r"[^\n:：.!?。]"
_COLON = r"(?:[:：]|[.。]?[ *]{0,5}\n)[*_]{0,3}\s*"
_OFFER = r"I(?:'d| would) be (?:happy|glad) to (?:help|provide|explain)[^\n.!]{0,120}[.!]\s*"


def _preamble(phrases: Phrases) -> str:
    """Return a pattern for the preambles of one language."""
    assent = rf"¡?(?:{phrases.assent}) ?[,!.，！。]\s{{0,5}}"
    here_is, reworked, text = (f"(?:{part})" for part in (phrases.here_is, phrases.reworked, phrases.text))
    forms = [
        # "Sure! Here are some tips:", unless the sentence goes on after its colon
        rf"{assent}(?:{_OFFER})?{here_is}{_CLAUSE}{{0,200}}[:：](?!(?-i: [a-z]))\s*",
        # "Here is a simpler version of the text:"
        rf"(?:{assent})?{here_is}(?={_CLAUSE}{{0,50}}{reworked})(?={_CLAUSE}{{0,60}}{text}){_CLAUSE}{{0,200}}{_COLON}",
        # "Here is my answer:"
        rf"{here_is} \w{{1,5}} {text}[:：]\s*",
        # "Rewritten text:", "Texto reescrito:"
        rf"(?:{reworked}\w{{0,6}} ?{text}|{text} {reworked}\w{{0,6}})\**[:：]\**\s*",
        rf"{assent}{_OFFER}",
    ]
    return "|".join(forms)


_PREAMBLE = re.compile(
    rf"(?:{_GAP}(?:{'|'.join(map(_preamble, PHRASES.values()))}|(?:rephrased|rewritten|paraphrased):\s*)){{1,3}}",
    re.IGNORECASE,
)
_CLOSING_NOTE = re.compile(
    r"\n[ (*]{0,3}(?P<heading>Note\W{1,4})?I(?:'ve| have)? (?:made|polished|rewritten|rewrote|rephrased|kept|tried"
    r"|corrected|maintained|removed|aimed)\b[^\n]{0,200}?"
    r"\b(?:original (?:text|meaning|passage)|the text|grammar|readability|clarity|different words)\b"
)
_DISCLOSURES = [
    (phrases.cue, re.compile(rf"(?<![a-zа-я\"'])(?:{phrases.disclosure})", re.IGNORECASE))
    for phrases in PHRASES.values()
]
_REFUSAL = re.compile(rf"(?<![a-z])(?:{'|'.join(phrases.refusal for phrases in PHRASES.values())})", re.IGNORECASE)


def without_preamble(text: str) -> str:
    """Remove an opening such as "Sure! Here is the rewritten paragraph:", and the quotation marks that it opens."""
    match = _PREAMBLE.match(text[:1000].replace("\u2019", "'"))
    if not match:
        return text
    rest = text[match.end() :].rstrip()
    is_quoted = rest.startswith('"') and rest.endswith('"') and '" ' not in rest.partition(' "')[0]
    return rest[1:-1] if is_quoted else rest


def without_closing_note(text: str) -> str:
    """Remove an ending such as "Note: I made minor changes to the text".

    A person might write the same, so it needs that heading or else a preamble.
    """
    match = _CLOSING_NOTE.search(text, len(text) // 4)
    return text[: match.start()].rstrip() if match and (match["heading"] or _PREAMBLE.match(text)) else text


def without_disclosures(text: str, language: str = "") -> str:
    """Remove each sentence in which the writer says that it is a model."""
    found = [
        match.start()
        for cues, disclosure in _DISCLOSURES
        if any(cue in text for cue in cues)
        for match in disclosure.finditer(text)
    ]
    if not found:
        return text
    ends = [*sentence_ends(text, language), len(text)]
    disclosing = {bisect_right(ends, offset) for offset in found}
    spans = enumerate(pairwise([0, *ends]))
    return "".join(text[start:end] for number, (start, end) in spans if number not in disclosing).strip()


def refuses(text: str) -> bool:
    """Return whether a text holds a refusal, such as "I'm sorry, but I cannot"."""
    return bool(_REFUSAL.search(text))
