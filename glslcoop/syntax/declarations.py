"""A shader's tokens, cut into its global declarations. Those with the same tokens are one `Phrase`."""

# acyclic
from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.memo import MEMO
from glslcoop.base.source import Token
from glslcoop.syntax import kinds, nodes
from glslcoop.syntax.dialect import adjust_keywords
from glslcoop.syntax.parser import parse_tokens
from glslcoop.syntax.preprocessed import Preprocessed
from glslcoop.syntax.runs import Part

_TABLE_TOKENS: Final = 20
_BYTES_PER_PHRASE: Final = 400
_KEY_BYTES_PER_TOKEN: Final = 16
_BYTES_PER_TOKEN: Final = 160  # with its share of the syntax tree


class Phrase:
    """What follows from the tokens of a declaration, wherever they stand."""

    def __init__(self, tokens: list[Token], items: list[nodes.Stmt]) -> None:
        item = items[0] if len(items) == 1 else None
        self.mentions = tuple({token.text: None for token in tokens if token.kind in (kinds.NAME, kinds.FAMILY)})
        self.names = tuple(_declared_names(item))
        self.is_prototype = isinstance(item, nodes.Function) and item.body is None
        # Whether it may be left out if nothing names it. Merely naming a built-in variable can size or fix it.
        self.is_optional = bool(self.names) and (isinstance(item, nodes.Function) or _is_struct(item))
        if self.is_optional and any(word.startswith("gl_") for word in self.mentions):
            self.is_optional = False
        self.is_table = len(tokens) > _TABLE_TOKENS and len(self.names) == 1 and declarator_of(item) is not None
        self.items: list[nodes.Stmt] | None = None


class Declaration:
    def __init__(self, phrase: Phrase, stretches: list[list[Token]], items: list[nodes.Stmt] | None) -> None:
        self.phrase = phrase
        self.stretches = stretches
        self._items = items

    def items(self, source: Preprocessed) -> list[nodes.Stmt]:
        """Half of all trees are never wanted again, so one is kept only when it has to be made a second time."""
        items = self._items or self.phrase.items
        if items is None:
            tokens = _tokens(self.stretches, source)
            items = self.phrase.items = parse_tokens(tokens) or []
            MEMO.charge(len(tokens) * _BYTES_PER_TOKEN)
        return items


def declarator_of(item: nodes.Stmt | None) -> nodes.Declarator | None:
    return item.declarators[0] if isinstance(item, nodes.Variables) and item.declarators else None


def _is_struct(item: nodes.Stmt | None) -> bool:
    return isinstance(item, nodes.Variables) and isinstance(item.type, nodes.StructType) and not item.declarators


def _declared_names(item: nodes.Stmt | None) -> list[str]:
    """None for what sets a default, or changes what is declared already."""
    names: list[Token] = []
    if isinstance(item, nodes.Function):
        names.append(item.name)
    elif isinstance(item, nodes.InterfaceBlock):
        names.append(item.name)
        if item.instance is not None:
            names.append(item.instance.first)
        else:
            names += [declarator.first for member in item.members for declarator in member.declarators]
    elif isinstance(item, nodes.Variables):
        names += [declarator.first for declarator in item.declarators]
        if isinstance(item.type, nodes.StructType) and item.type.name is not None:
            names.append(item.type.name)
    return [] if any(name.text.startswith("gl_") for name in names) else [name.text for name in names]


def declarations(source: Preprocessed) -> list[Declaration] | None:
    """With the directives among them, as in a `Unit`. Nothing if there is a syntax error."""
    found: list[Declaration] = []
    parts: list[Part] = []
    directives = depth = position = 0
    for run in source.runs:
        for part in run.parts(depth):
            depth = part.depth
            position += part.length
            declaration = None if parts or source.keywords else part.declaration
            if declaration is None:
                parts.append(part)
                if not part.is_closed or not _ends_declaration(parts):
                    continue
                declaration = _declaration(parts, source)
                parts.clear()
            if not isinstance(declaration, Declaration):
                return None
            while directives < len(source.positions) and source.positions[directives] < position:
                found.append(_directive(source.directives[directives]))
                directives += 1
            found.append(declaration)
    return None if parts else found + [_directive(directive) for directive in source.directives[directives:]]


def _ends_declaration(parts: list[Part]) -> bool:
    """A `}` ends one only if its `{` followed the parameters or attributes of a function."""
    if parts[-1].text.endswith(";"):
        return True
    before = kinds.END
    for part in parts:
        for token in part.tokens:
            if token.kind == kinds.LEFT_BRACE:
                return before == kinds.RIGHT_PAREN or before == kinds.RIGHT_BRACKET
            before = token.kind
    return True


def _tokens(stretches: list[list[Token]], source: Preprocessed) -> list[Token]:
    tokens: list[Token] = []
    for stretch in stretches:
        tokens += stretch
    tokens.append(source.end)
    adjust_keywords(tokens, source.keywords)
    return tokens


def _declaration(parts: list[Part], source: Preprocessed) -> Declaration | None:
    key: object = parts[0].text if len(parts) == 1 else tuple([part.text for part in parts])
    if source.keywords:
        key = key, *source.keywords
    stretches = [part.tokens for part in parts]
    phrase = MEMO.get(key)
    if isinstance(phrase, Phrase):
        declaration = Declaration(phrase, stretches, None)
        if len(parts) == 1 and not source.keywords:
            parts[0].declaration = declaration
        return declaration
    tokens = _tokens(stretches, source)
    items = parse_tokens(tokens)
    return None if items is None else Declaration(_new_phrase(key, tokens, items), stretches, items)


def _directive(directive: nodes.Directive) -> Declaration:
    text = "\n#" + " ".join([directive.first.text, *[word.text for word in directive.words]])
    phrase = MEMO.get(text)
    return Declaration(phrase if isinstance(phrase, Phrase) else _new_phrase(text, [], []), [], [directive])


def _new_phrase(key: object, tokens: list[Token], items: list[nodes.Stmt]) -> Phrase:
    phrase = Phrase(tokens, items)
    MEMO.put(key, phrase, _BYTES_PER_PHRASE + _KEY_BYTES_PER_TOKEN * len(tokens))
    return phrase
