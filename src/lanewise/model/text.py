"""The user's text, made safe to show."""


def only_printable(text: str, instead: str = "") -> str:
    """On one line, with nothing that a terminal would act on or that UTF-8 cannot hold."""
    return "".join(character if character.isprintable() else instead for character in text)


def capital(text: str) -> str:
    """A file's name, as in k.cl:3, keeps its case."""
    return text if ":" in text.split()[0] else text[0].upper() + text[1:]


def an(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiouAEIOU' else 'a'} {noun}"
