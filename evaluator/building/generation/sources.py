"""A generated source: rows that inherit the group of the row they were made from."""

from dataclasses import asdict, replace
from itertools import product

from evaluator.building import cleaning
from evaluator.building.context import BuildContext
from evaluator.building.generation.rewriting import rewrite
from evaluator.building.generation.tasks import POLISH_TASKS, TASKS, Task
from evaluator.building.generation.writer import Output, Writer
from evaluator.building.groups import hmac_digest
from evaluator.building.languages import by_language
from evaluator.building.recipe import Generation, Recipe
from evaluator.building.rows import HUMAN, MACHINE, Corpus, Row
from evaluator.errors import InputError

MAX_PROMPT_CHARACTERS = 2000  # about the 512 tokens that the ELI5 paper allows


def generate_source(name: str, plan: Generation, recipe: Recipe, parent: Corpus, context: BuildContext) -> Corpus:
    """Have each of the plan's generators do its task on texts of the `parent` source.

    A polished source holds the originals too, since its degrees are measured against the same writers' own texts.
    """
    tasks = POLISH_TASKS if plan.task == "polish" else {plan.task: TASKS[plan.task]}
    first = next(iter(tasks.values()))
    inputs = _inputs(first, parent.rows, context.key, plan.count)
    if not inputs:
        raise InputError(f"Source {name}: {plan.of} has no {first.reads} text for the task {plan.task} to read.")
    inputs = [replace(row, source=name, source_id="") for row in inputs]
    settings = {"task": plan.task, "of": plan.of, **asdict(first)}
    corpus = Corpus([], generation=settings)
    if plan.task == "polish":
        corpus.rows += inputs
        settings["prompt"] = {degree: task.prompt for degree, task in tasks.items()}
    for turn, generator in enumerate(plan.generators):
        writer = Writer(recipe.generators[generator], context)
        corpus.revisions[writer.name] = writer.revision or "unpinned"
        in_language = by_language(inputs[turn :: len(plan.generators)] if plan.share else inputs)
        for (task_name, task), (language, rows) in product(tasks.items(), in_language.items()):
            for row, output in zip(rows, _outputs(writer, task, rows, plan.attempts, language), strict=True):
                if task.keeps_wording or task.reads == "machine":
                    # Polishing and humanizing change a text, and whoever wrote it stays its author.
                    written = replace(row, text=output.text, attack=task_name)
                else:
                    written = replace(row, text=output.text, label=MACHINE, generator=writer.name, attack="")
                if output.rejected:
                    corpus.count_drop(written, f"generation: {output.rejected}")
                else:
                    corpus.rows.append(written)
    return corpus


def _outputs(writer: Writer, task: Task, rows: list[Row], attempts: int, language: str) -> list[Output]:
    """Do a task on rows that are all in one language."""
    if task.rewrite:
        return rewrite(writer, task, [row.text for row in rows], attempts, language)
    prompts = [row.question if task.reads == "question" else cleaning.clean(row.text, language) for row in rows]
    return writer.write(task, [prompt[:MAX_PROMPT_CHARACTERS] for prompt in prompts], attempts, language)


def _inputs(task: Task, rows: list[Row], key: bytes, count: int | None) -> list[Row]:
    """Choose one usable row from each of `count` groups.

    Sources made from one parent get the same groups.
    """
    label = MACHINE if task.reads == "machine" else HUMAN
    chosen: dict[str, Row] = {}
    candidates = (row for row in rows if row.label == label and (row.question or task.reads != "question"))
    if label == HUMAN:
        candidates = (row for row in candidates if row.attack not in POLISH_TASKS)
    for row in sorted(
        candidates, key=lambda row: (hmac_digest(key, "sample", row.anchor), hmac_digest(key, "pick", row.text))
    ):
        if len(chosen) == count:
            break
        if row.anchor not in chosen and not cleaning.defect(row.text, cleaning.clean(row.text, row.language)):
            chosen[row.anchor] = row
    return list(chosen.values())
