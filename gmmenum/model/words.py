"""A model's options as the words of a command."""

from collections.abc import Mapping


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def model_words(options: Mapping[str, object]) -> list[str]:
    words = []
    for name, value in options.items():
        if isinstance(value, bool):
            # The check leaves alone an autocorrelation that was switched off.
            words += [flag(name if value else f"no_{name}")] * (value != (name == "center") or name == "autocorrelated")
        else:
            items = value if isinstance(value, tuple) else (value,)
            words += [
                flag(name),
                ",".join(each if isinstance(each, str) else repr(each).removesuffix(".0") for each in items),
            ]
    return words
