import pytest

from detectors.labels import machine_classes


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Fake", "Real"], [0]),
        (["Human", "ChatGPT"], [1]),
        (["human-written", "AI-generated"], [1]),
        (["machine_generated", "human_generated"], [0]),
        (["HumanWritten", "AIGenerated"], [1]),
        (["human", "ai", "ai_edited", "humanized"], [1, 2, 3]),
        (["AI"], [0]),
        (["human"], []),
    ],
)
def test_unmistakable_names_give_the_machine_classes(names, expected):
    assert machine_classes(names) == expected


@pytest.mark.parametrize(
    "names",
    [
        ["LABEL_0", "LABEL_1"],
        ["LABEL_0"],
        ["0", "1"],
        ["NEGATIVE", "POSITIVE"],
        ["human", "non-human"],
        ["not_ai", "ai"],
        ["human", "ai", "mixed"],
        ["human", "human-ai"],
        ["ai", "gpt"],
        ["human", "LABEL_1"],
        ["", ""],
    ],
)
def test_anything_else_is_left_to_the_submitter(names):
    assert machine_classes(names) is None
