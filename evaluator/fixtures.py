"""Where the files that ship with Detectboard are: recipes, starter texts, examples and HTTP descriptions."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A checkout has them in fixtures/. A wheel has them inside this package, since that name is taken on PyPI.
FOLDER = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent / "fixtures"
RECIPES = {path.stem: path for path in sorted((FOLDER / "releases").glob("*.toml"))}
EXAMPLES = {path.name: path for path in sorted((FOLDER / "examples").glob("*.py"))}
HTTP_DESCRIPTIONS = {path.stem: path for path in sorted((FOLDER / "http").glob("*.toml"))}
# Paragraphs of the starter's, alone or four together, on which a model's precisions are compared.
REFERENCE_TEXTS = FOLDER / "reference.jsonl"
