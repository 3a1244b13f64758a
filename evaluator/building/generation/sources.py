"""A generated source: machine rows that inherit the group of the row they were made from."""

from dataclasses import asdict, replace

from evaluator.building import cleaning
from evaluator.building.context import BuildContext
from evaluator.building.generation.rewriting import rewrite
from evaluator.building.generation.tasks import TASKS, Task
from evaluator.building.generation.writer import Writer
from evaluator.building.groups import hmac_digest
from evaluator.building.recipe import Generation, Recipe
from evaluator.building.rows import HUMAN, MACHINE, Corpus, Row
from evaluator.errors import InputError

MAX_PROMPT_CHARACTERS = 2000  # about the 512 tokens that the ELI5 paper allows


def generate_source(name: str, plan: Generation, recipe: Recipe, parent: Corpus, context: BuildContext) -> Corpus:
    """Have each of the plan's generators do its task on texts of the `parent` source."""
    task = TASKS[plan.task]
    inputs = _inputs(task, parent.rows, context.key, plan.count)
    if not inputs:
        raise InputError(f"Source {name}: {plan.of} has no {task.reads} text for the task {plan.task} to read.")
    corpus = Corpus([], generation={"task": plan.task, "of": plan.of, **asdict(task)})
    for turn, generator in enumerate(plan.generators):
        writer = Writer(recipe.generators[generator], context)
        rows = inputs[turn :: len(plan.generators)] if plan.share else inputs
        if task.rewrite:
            outputs = rewrite(writer, task, [row.text for row in rows], plan.attempts)
        else:
            prompts = [row.question if task.reads == "question" else cleaning.clean(row.text) for row in rows]
            outputs = writer.write(task, [prompt[:MAX_PROMPT_CHARACTERS] for prompt in prompts], plan.attempts)
        corpus.revisions[writer.name] = writer.revision or "unpinned"
        for row, output in zip(rows, outputs, strict=True):
            if output.rejected:
                corpus.count_drop(replace(row, source=name, label=MACHINE), f"generation: {output.rejected}")
            elif task.reads == "machine":
                # Humanizing disguises a generator's text, and that generator stays its author.
                corpus.rows.append(replace(row, text=output.text, source=name, attack=plan.task))
            else:
                corpus.rows.append(replace(row, text=output.text, source=name, label=MACHINE, generator=writer.name))
    return corpus


def _inputs(task: Task, rows: list[Row], key: bytes, count: int | None) -> list[Row]:
    """Choose one usable row from each of `count` groups.

    Sources made from one parent get the same groups.
    """
    label = MACHINE if task.reads == "machine" else HUMAN
    chosen: dict[str, Row] = {}
    candidates = (row for row in rows if row.label == label and (row.question or task.reads != "question"))
    for row in sorted(
        candidates, key=lambda row: (hmac_digest(key, "sample", row.anchor), hmac_digest(key, "pick", row.text))
    ):
        if len(chosen) == count:
            break
        if row.anchor not in chosen and not cleaning.defect(row.text, cleaning.clean(row.text)):
            chosen[row.anchor] = row
    return list(chosen.values())
