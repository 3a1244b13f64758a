"""How far a build has got, read from the stages and percentages that it prints."""

import re

# How the name of each stage begins, in their order. A recipe that generates or attacks nothing skips that step.
STAGES = ("Reading", "Generating", "Cleaning", "Grouping", "Matching lengths", "Attacking", "Writing and auditing")


def progress_in(log: str) -> str:
    r"""Say which step a build is on, and how much of that step is done if it has said.

    >>> progress_in("Reading essays\nGenerating 900 texts with gpt2\n  10%\n  20%\n")
    'Step 2 of 7: Generating 900 texts with gpt2, 20%'
    """
    percent = ""
    for line in reversed(log.splitlines()):
        if re.fullmatch(r"  \d+%", line):
            percent = percent or f", {line.strip()}"
        for step, stage in enumerate(STAGES, start=1):
            if line.startswith(stage):
                return f"Step {step} of {len(STAGES)}: {line:.200}{percent}"
    return "Opening its files"
