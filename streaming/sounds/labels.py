"""What a caption calls each sound. The words other than English are model-labelled."""

from captiond.streaming.languages import primary

_SOUNDS = ("music", "applause")
_LABELS = {
    "ar": ("موسيقى", "تصفيق"),
    "bg": ("музика", "аплодисменти"),
    "ca": ("música", "aplaudiments"),
    "cs": ("hudba", "potlesk"),
    "da": ("musik", "klapsalver"),
    "de": ("Musik", "Applaus"),
    "el": ("μουσική", "χειροκροτήματα"),
    "es": ("música", "aplausos"),
    "et": ("muusika", "aplaus"),
    "fa": ("موسیقی", "تشویق"),
    "fi": ("musiikkia", "aplodeja"),
    "fr": ("musique", "applaudissements"),
    "he": ("מוזיקה", "מחיאות כפיים"),
    "hi": ("संगीत", "तालियाँ"),
    "hr": ("glazba", "pljesak"),
    "hu": ("zene", "taps"),
    "id": ("musik", "tepuk tangan"),
    "it": ("musica", "applausi"),
    "ja": ("音楽", "拍手"),
    "ko": ("음악", "박수"),
    "lt": ("muzika", "plojimai"),
    "lv": ("mūzika", "aplausi"),
    "mt": ("mużika", "ċapċip"),
    "nb": ("musikk", "applaus"),
    "nl": ("muziek", "applaus"),
    "nn": ("musikk", "applaus"),
    "no": ("musikk", "applaus"),
    "pl": ("muzyka", "oklaski"),
    "pt": ("música", "aplausos"),
    "ro": ("muzică", "aplauze"),
    "ru": ("музыка", "аплодисменты"),
    "sk": ("hudba", "potlesk"),
    "sl": ("glasba", "aplavz"),
    "sv": ("musik", "applåder"),
    "th": ("ดนตรี", "เสียงปรบมือ"),
    "tr": ("müzik", "alkış"),  # noqa: RUF001
    "uk": ("музика", "оплески"),
    "vi": ("âm nhạc", "vỗ tay"),
    "zh": ("音乐", "掌声"),
}
_TRADITIONAL = ("音樂", "掌聲")


def label(sound: str, language: str | None) -> str:
    """Such as "[Musik]". A language or a sound that is not listed gets English."""
    code = language or "en"
    traditional = code.startswith(("zh-Hant", "zh-TW", "zh-HK", "zh-MO", "yue"))
    words = _TRADITIONAL if traditional else _LABELS.get(primary(code), _SOUNDS)
    return f"[{dict(zip(_SOUNDS, words, strict=True)).get(sound, sound)}]"
