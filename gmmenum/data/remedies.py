"""What kind of thing a cell that is no number holds, and what to do about it."""

import re

UNCALCULATED = "#UNCALCULATED!"
SPREADSHEET_ERROR = r"#(?!NULL!)[A-ZÄ_/0]+[!?]|#GETTING_DATA|#{3,}|Err:\d{3}"
PLAIN_NUMBER = r"[-+−－]?[.,．]?\d[\d.,．]*(?:[eE][-+]?\d+)?"
WITH_UNIT = r"[-+−$€£]?\s?[\d.,]+\s?\D{0,6}"
DATE_LIKE = (
    r"\d{1,4}(?:-\w{1,9}-|/\w{1,9}/|\.\w{1,9}\.| [A-Za-z]{3,9} )\d{1,4}\b"
    r"|\d{4}-\d\d-\d\dT|\d\d?[A-Za-z]{3}\d{4}|[A-Za-z]{3,9} \d\d?, \d{4}"
)
CLOCK = r"\d+:\d\d(?::\d\d(?:\.\d+)?)?"

_REMEDIES = {
    rf"(?:{DATE_LIKE}).*": "Dates serve only as --time or --times, in a --time-unit. Elsewhere, make them numbers.",
    CLOCK: "Write times of day and durations as numbers, such as hours.",
    r"[-+−]?\d+(?:[.,'’\s]\d{2,3})*[.,'’\s]\d+": (
        "Write numbers without thousands separators, and with one kind of decimal mark."
    ),
    rf"{PLAIN_NUMBER}\s?%": "Remove the percent signs, so that the column holds numbers on one scale.",
    rf"(?:[<>≤≥]=?\s?{PLAIN_NUMBER}|{PLAIN_NUMBER}\s?\+|[\d.]+\s?[-–]\s?[\d.]+)": (
        "It stands for a range of values. Replace it with one number, such as the limit; treating it as missing would "
        "bias the results."
    ),
    r"\([\d.,]+\)|[\d.,]+-": "Write a negative number with a minus sign in front.",
    r"(?i:true|false)": "Write 1 for true and 0 for false if that is what it means, or else correct the cell.",
    rf"[-+−]?[$€£¥]\s?{PLAIN_NUMBER}|{PLAIN_NUMBER}(?:\s?[$€£¥]|\s?[^\W\d][^\W\d/]*/?[^\W\d]+|\s[^\W\d])": (
        "Remove the unit, so that the column holds numbers on one scale."
    ),
    r"\d+\s?[-=:.)(]\s?[^\W\d]{2}.*": "Keep the number and remove its label, or export the data as numeric values.",
}


def remedy_for(text: str, column_name: str, share_of_words: float, otherwise: str) -> str:
    if text.casefold() == column_name.casefold():
        return "The row repeats the header. Remove it."
    if remedy := next((remedy for pattern, remedy in _REMEDIES.items() if re.fullmatch(pattern, text)), None):
        return remedy
    if share_of_words > 0.5:
        return "The column holds labels. Recode them as numbers in their order, or export the data as numeric values."
    return otherwise


def about_error(text: str) -> str:
    if text == UNCALCULATED:
        return "the formula has no saved value. Open the workbook in a spreadsheet program, and save it again."
    return f"'{text}' is a spreadsheet's error. Correct the formula, or declare the error missing with --missing."
