"""Markdown recipes as people write them, and RecipeMD."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from data_tools.support.errors import InputError
from fridgesnap_ml.app.amounts import read_amount, without_amounts
from fridgesnap_ml.app.matching import read_name
from fridgesnap_ml.app.recipe import Recipe, parse_ingredients

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?=\s*[\w-]+:)(.*?)\n---[ \t]*\n", re.S)
_INGREDIENTS = re.compile(
    r"ingredients?\b|.*\bingredients:?$|((what )?you('ll| will)? need|shopping list)\W*$", re.I
)
_PART_OF_DISH = re.compile(r"(for|to) (the|serve|garnish)|optional", re.I)
_OTHER_SECTION = re.compile(
    r"(method|direction|instruction|step|preparation|procedure|how to|what to do|note|tip|"
    r"equipment|tool|utensil|nutrition|contribut|variation|substitut)",
    re.I,
)
_FACT = re.compile(r"\W*((prep|cook|total|bak)\w* time|servings?\b|serves\b|yields?\b)", re.I)
_STEP = re.compile(
    r"(add|bake|beat|boil|bring|chop|combine|cook|cover|cut|drain|fry|heat|leave|let|melt|mix|"
    r"place|poach|pour|preheat|put|remove|season|serve|simmer|stir|whisk)\b",
    re.I,
)
_NOT_A_HEADING = 7  # the level of a line in bold, or of one that ends in a colon

# Raw HTML stays text. Links and pictures point at the recipes' own site, so only their words stay.
_MARKDOWN = MarkdownIt("js-default")
for _rule in ("link_open", "link_close", "image"):
    _MARKDOWN.add_render_rule(_rule, lambda *_: "")


@dataclass
class _Item:
    """A list's item, with those of the list under it."""

    token: Token
    text: str = ""
    is_bold: bool = False
    children: list["_Item"] = field(default_factory=list)

    @property
    def has_amount(self) -> bool:
        return read_amount(self.text) is not None

    @property
    def is_food(self) -> bool:
        """Whether it plainly reads as an ingredient."""
        if _STEP.match(self.text) or _FACT.match(self.text):
            return False
        return self.has_amount or bool(read_name(without_amounts(self.text)).food)


@dataclass
class _Section:
    """The lists under a heading or a label. A rule is a section of level 0."""

    heading: str
    level: int
    items: list[_Item] = field(default_factory=list)


def from_markdown(text: str, key: str, default_title: str) -> Recipe:
    facts, text = _split_front_matter(text)
    tokens = _MARKDOWN.parse(text)
    sections = _sections(tokens)
    lines = [
        line
        for section in list(_under_ingredients(sections)) or _between_rules(sections)
        for line in _lines(section.items, "optional" in section.heading.lower())
    ]
    if not lines:
        raise InputError('it has no list under an "Ingredients" heading')
    for number, (item, _) in enumerate(lines):
        item.token.attrSet("data-line", number)
    title = facts.get("title")
    at = next((at for at, token in enumerate(tokens) if token.tag == "h1"), None)
    if at is not None:
        heading = _text(tokens[at + 1])
        if title in (None, heading) and not _INGREDIENTS.match(heading):
            title, tokens[at : at + 3] = heading, []
    ingredients = parse_ingredients([(item.text, optional) for item, optional in lines])
    html = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
    return Recipe(key, title or default_title, facts.get("author", ""), ingredients, html)


def as_markdown(text: str) -> str:
    """Text that was copied from a web page has a title, headings and items, but no markup."""
    if re.search(r"^\s*(#|[-*+] )", text, re.M):
        return text
    title, *others = [line.strip(" \t•▢☐") for line in text.splitlines() if line.strip()] or [""]
    lines = [f"## {title}" if _INGREDIENTS.match(title) else f"# {title}"]
    for line in others:
        is_heading = _INGREDIENTS.match(line) or _OTHER_SECTION.match(line)
        lines.append(f"## {line}" if is_heading and len(line) < 30 else f"- {line}")
    return "\n".join(lines) + "\n"


def _split_front_matter(text: str) -> tuple[dict[str, str], str]:
    if not (block := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        facts = yaml.load(block[1], yaml.BaseLoader)  # every value stays text
    except yaml.YAMLError:  # most often a colon in the title
        facts = dict(re.findall(r"^(\w+):[ \t]*(.*?)\s*$", block[1], re.M))
    facts = facts if isinstance(facts, dict) else {}
    return {k.lower(): v for k, v in facts.items() if v and isinstance(v, str)}, text[block.end() :]


def _text(inline: Token) -> str:
    parts = (part for part in inline.children or [] if part.type != "image")
    return " ".join("".join(" " if p.type.endswith("break") else p.content for p in parts).split())


def _sections(tokens: Sequence[Token]) -> list[_Section]:
    sections, open_items = [_Section("", _NOT_A_HEADING)], list[_Item]()
    for before, token in zip([Token("", "", 0), *tokens], tokens, strict=False):
        if token.type == "hr":
            sections.append(_Section("", 0))
        elif token.type == "list_item_open":
            siblings = open_items[-1].children if open_items else sections[-1].items
            siblings.append(item := _Item(token))
            open_items.append(item)
        elif token.type == "list_item_close":
            open_items.pop()
        elif token.type == "inline" and (text := _text(token)):
            is_bold = bool(re.fullmatch(r"(\*\*|__)[^*_]+\1", token.content.strip()))
            heading = re.sub(r"^\W+", "", text)
            if before.type == "heading_open":
                sections.append(_Section(heading, int(before.tag[1])))
            elif open_items and not open_items[-1].text:
                open_items[-1].text = re.sub(r"^\[[ xX]\] ", "", text)
                open_items[-1].is_bold = is_bold
            elif not open_items and (is_bold or text.endswith(":") or len(text) < 20):
                sections.append(_Section(heading, _NOT_A_HEADING))
    return sections


def _under_ingredients(sections: Sequence[_Section]) -> Iterator[_Section]:
    """The sections from an "Ingredients" heading on, for as long as they hold ingredients."""
    level = 0  # of the heading that opened the ingredients, while we are inside them
    for section in sections:
        items = section.items
        if _INGREDIENTS.match(section.heading):
            level = min(level or section.level, section.level)
        elif _OTHER_SECTION.match(section.heading):
            level = 0
        elif level and items and not _PART_OF_DISH.match(section.heading):
            are_steps = 2 * sum(bool(_STEP.match(item.text)) for item in items) > len(items)
            are_foods = 2 * sum(item.is_food for item in items) >= len(items)
            is_subsection = section.level > level or section.level in (0, _NOT_A_HEADING)
            if are_steps or not (are_foods or is_subsection):
                level = 0
        if level:
            yield section


def _between_rules(sections: Sequence[_Section]) -> Sequence[_Section]:
    """RecipeMD has its ingredients after the first rule, and its method after the second."""
    rules = [at for at, section in enumerate(sections) if section.level == 0]
    found = sections[rules[0] : (*rules, None)[1]] if rules else []
    return found if any(item.is_food for section in found for item in section.items) else []


def _lines(items: Sequence[_Item], optional: bool) -> Iterator[tuple[_Item, bool]]:
    """The items that are ingredients, each with whether it is optional."""
    is_optional = optional
    for item in items:
        is_label = bool(re.fullmatch(r".*:|for the [a-z ]+", item.text, re.I))
        is_label = is_label or (item.is_bold and not item.is_food)
        if _FACT.match(item.text) or not item.text:
            yield from _lines(item.children, is_optional)
        elif not item.children:
            if is_label:  # it heads the items after it
                if _OTHER_SECTION.match(item.text):
                    return
                is_optional = optional or "optional" in item.text.lower()
            else:
                yield item, is_optional
        elif is_label or (not item.has_amount and _is_part_of_dish(item)):
            yield from _lines(item.children, is_optional or "optional" in item.text.lower())
        else:  # the list under it has remarks, and maybe further ingredients
            yield item, is_optional
            yield from _lines([each for each in item.children if each.has_amount], is_optional)


def _is_part_of_dish(item: _Item) -> bool:
    """Whether an item over a list only names that list, as "Sauce" does."""
    if len(item.text.split()) > 6:
        return False
    if item.is_food:
        return any(child.has_amount for child in item.children)
    return any(child.is_food for child in item.children)
