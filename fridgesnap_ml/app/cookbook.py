"""A folder of recipes, which is read again when its files change."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath

from data_tools.images.find import is_clutter
from data_tools.support.console import say
from data_tools.support.errors import InputError
from data_tools.support.files import printable, read_text, require_folder
from fridgesnap_ml.app.recipe import Recipe
from fridgesnap_ml.app.recipe_markdown import from_markdown
from fridgesnap_ml.app.recipe_schema import from_schema, is_structured
from fridgesnap_ml.vocabulary import words_of

BUILT_IN = Path(__file__).with_name("recipes")
ONLINE_PREFIX = "spoonacular:"  # of the keys of recipes that are not in the cookbook
MAX_BYTES = 5_000_000  # a saved web page is mostly scripts
SUFFIXES = (".md", ".markdown", ".json", ".html", ".htm")
_DOCUMENTS = (".txt", ".pdf", ".doc", ".docx", ".odt", ".rtf", ".mhtml", ".zip", ".cook", ".yaml")
_NAMELESS = ("index", "readme", "recipe")  # file names that many recipes share


@dataclass(frozen=True)
class Cookbook:
    """Recipes by key, and the files that could not be read, with the cause."""

    recipes: dict[str, Recipe]
    unreadable: dict[str, str]
    folder: Path

    def search(self, query: str) -> list[Recipe]:
        """Those in whose title or ingredients each word of the query starts a word."""

        def matches(recipe: Recipe) -> bool:
            words = words_of(" ".join([recipe.title, *(line.text for line in recipe.ingredients)]))
            return all(any(word.startswith(start) for word in words) for start in words_of(query))

        return sorted(filter(matches, self.recipes.values()), key=lambda r: r.title.casefold())

    def locate(self, key: str, title: str) -> str:
        """The key that a recipe has now, if its file was moved or renamed."""
        if key in self.recipes or key.startswith(ONLINE_PREFIX):
            return key
        name = PurePosixPath(key).name
        by_title = [k for k, recipe in self.recipes.items() if recipe.title == title]
        by_both = [k for k in by_title if PurePosixPath(k).name == name]
        # A file's name alone is no evidence: many recipes are called index.md.
        for found in (by_both, by_title):
            if len(found) == 1:
                return found[0]
        return key


def parse_recipe(text: str, key: str, default_title: str = "Untitled recipe") -> Recipe:
    """A recipe in Markdown, in RecipeMD, or as schema.org's in JSON or in a web page."""
    if is_structured(text):
        return from_schema(text, key, default_title)
    return from_markdown(text, key, default_title)


def read_cookbook(folder: Path) -> Cookbook:
    """The recipes under `folder`. A file that is not one is named and left out."""
    require_folder(folder)
    cookbook = current_cookbook(folder)
    for name, cause in cookbook.unreadable.items():
        say(f"Left out {name}: {cause}")
    if not cookbook.recipes:
        raise InputError(f"no recipes found in {folder}; we read {', '.join(SUFFIXES)} files")
    return cookbook


def current_cookbook(folder: Path) -> Cookbook:
    """The folder as it is now. Only new and changed files are parsed."""
    recipes, unreadable = dict[str, Recipe](), {}
    for path in sorted(folder.rglob("*")):
        inner, suffix = path.relative_to(folder), path.suffix.lower()
        # A browser saves a page's scripts and frames in a folder beside it.
        is_page_part = any(part.endswith("_files") for part in inner.parts[:-1])
        if path.name.startswith("_") or is_page_part or any(map(is_clutter, inner.parts)):
            continue
        if suffix in _DOCUMENTS:
            unreadable[printable(inner)] = f"only {', '.join(SUFFIXES)} files are read"
        elif suffix in SUFFIXES:
            key = printable(inner.with_suffix("").as_posix())
            key = printable(inner.as_posix()) if key in recipes else key
            try:
                status = path.stat()
                found = _read(path, key, status.st_mtime_ns, status.st_size)
            except OSError as error:
                found = error.strerror or str(error)
            if isinstance(found, Recipe):
                recipes[key] = found
            else:
                unreadable[printable(inner)] = found
    return Cookbook(recipes, unreadable, folder)


@lru_cache(20_000)
def _read(path: Path, key: str, *stamp: int) -> Recipe | str:
    """The file's recipe, or why it has none. `stamp` makes the cache notice an edit."""
    stem = path.parent.name if path.stem.lower() in _NAMELESS else path.stem
    try:
        title = printable(stem).replace("-", " ").capitalize()
        return parse_recipe(read_text(path, MAX_BYTES), key, title)
    except InputError as error:
        return str(error)
