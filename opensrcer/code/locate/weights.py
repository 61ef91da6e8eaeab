"""What each kind of evidence is worth, in log odds. Fitted by softmax regression: see docs/locate-and-apply.md."""

from collections.abc import Mapping

SHORTLIST = {
    "title_in_comments": 2.0,
    "names_in_code": 1.8,
    "inner_frame": 1.7,
    "path": 1.5,
    "line": 1.5,
    "opening_in_code": 1.3,
    "text_in_comments": 1.2,
    "text_in_folder": 1.1,
    "text_in_code": 1.1,
    "title_type": 1.0,
    "title_in_path": 1.0,
    "file_name": 0.9,
    "text_in_definitions": 0.8,
    "name_in_text": 0.8,
    "title_in_definitions": 0.8,
    "qualified": 0.4,
    "module": 0.3,
    "defines": 0.3,
    "frame": 0.3,
    "branches": 0.3,
    "title_in_code": 0.1,
    "header": -0.7,
    "generated": -1.0,
    "near_tests": -1.0,
    "commentary": -1.1,
    "huge": -1.4,
    "other": -2.0,
    "aside": -2.5,
    "test": -3.5,
}
"""For all files, from the evidence that is cheap to gather."""

FILE = {
    "best_part": 1.6,
    "title_in_comments": 1.5,
    "helper": 1.5,
    "fitting_function": 1.4,
    "path": 1.1,
    "opening_in_code": 1.1,
    "names_in_code": 1.0,
    "inner_frame": 1.0,
    "file_name": 0.9,
    "rare_name": 0.9,
    "branching_function": 0.8,
    "line": 0.8,
    "title_type": 0.7,
    "title_in_path": 0.7,
    "name_in_text": 0.7,
    "title_phrases": 0.7,
    "imported": 0.7,
    "title_in_definitions": 0.6,
    "neighbour": 0.5,
    "qualified": 0.5,
    "text_in_folder": 0.5,
    "phrases": 0.5,
    "text_in_comments": 0.4,
    "text_in_definitions": 0.4,
    "quotation": 0.2,
    "module": 0.2,
    "huge": -0.4,
    "header": -0.7,
    "near_tests": -0.8,
    "foreign_folders": -0.9,
    "generated": -1.0,
    "commentary": -1.7,
    "other": -2.0,
    "aside": -2.5,
    "test": -3.5,
}
"""For the shortlist, once it has been examined."""

PART = {
    "pointed_at": 2.5,
    "text": 2.1,
    "prose": 1.9,
    "quoted": 1.8,
    "branches": 1.8,
    "owner_named": 1.3,
    "title": 0.8,
    "name_words_in_title": 0.7,
    "name_words": 0.7,
    "named_in_title": 0.6,
    "owner_in_title": 0.5,
    "length": 0.4,
    "named_as_code": 0.3,
    "named": 0.2,
    "preamble": -0.2,
    "type": -1.7,
}
"""For the definitions within one file."""

ELSEWHERE = 0.2
"""The odds, for each file read, that the fault is in none of the shortlist."""


def weigh(evidence: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return sum(weight * evidence.get(feature, 0) for feature, weight in weights.items())
