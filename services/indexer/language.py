"""A document's language, as a lower-case code such as "fr"."""

import re

_TAG = re.compile(r"\s*([A-Za-z]{2,3})(?![A-Za-z])")
_SAMPLE_CHARACTERS = 600
_MIN_CONFIDENCE = 0.9
# Frequent in English, and rare in other languages.
_ENGLISH_WORDS = frozenset(
    {"the", "and", "that", "with", "this", "which", "from", "when", "you", "will", "have", "there"}
)
_MIN_ENGLISH_WORD_COUNT = 4
_MIN_ENGLISH_WORD_SHARE = 0.08
_MAX_BYTES_PER_CHARACTER = 1.05
# The detector reports ISO 639-3 codes. Documents declare, and records hold, ISO 639-1 codes.
_CODE_PAIRS = """
    afr:af aka:ak amh:am ara:ar aze:az bel:be ben:bn bul:bg cat:ca ces:cs cmn:zh cym:cy dan:da
    deu:de ell:el eng:en epo:eo est:et fin:fi fra:fr guj:gu heb:he hin:hi hrv:hr hun:hu hye:hy
    ind:id ita:it jav:jv jpn:ja kan:kn kat:ka khm:km kor:ko lat:la lav:lv lit:lt mal:ml mar:mr
    mkd:mk mya:my nep:ne nld:nl nob:no ori:or pan:pa pes:fa pol:pl por:pt ron:ro rus:ru sin:si
    slk:sk slv:sl sna:sn spa:es srp:sr swe:sv tam:ta tel:te tgl:tl tha:th tuk:tk tur:tr ukr:uk
    urd:ur uzb:uz vie:vi yid:yi zul:zu"""
TWO_LETTER_CODES = dict(pair.split(":") for pair in _CODE_PAIRS.split())


def get_language(text: str, declared: str) -> str:
    """Returns the `declared` language, or else the one detected in `text`, or else ""."""
    tag = _TAG.match(declared)
    if tag:
        return tag[1].lower()
    # The middle of the text is the least likely to be site navigation.
    start = max(len(text) - _SAMPLE_CHARACTERS, 0) // 2
    sample = text[start : start + _SAMPLE_CHARACTERS]
    if _is_english_prose(sample):
        return "en"
    # Imported here, because it is slow to load and most sites declare their language.
    from turbohtml.detect import detect_language

    match = detect_language(sample)
    if not match.language or match.confidence < _MIN_CONFIDENCE:
        return ""
    return TWO_LETTER_CODES.get(match.language, match.language)


def _is_english_prose(sample: str) -> bool:
    """Decides the commonest case in a tenth of the detector's time. False means unknown."""
    if len(sample.encode()) > _MAX_BYTES_PER_CHARACTER * len(sample):
        return False
    words = sample.lower().split()
    english_count = sum(map(_ENGLISH_WORDS.__contains__, words))
    return english_count >= max(_MIN_ENGLISH_WORD_COUNT, _MIN_ENGLISH_WORD_SHARE * len(words))
