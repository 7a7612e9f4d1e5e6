"""An expression's text as a Python syntax tree, in which every name outside a call is a key."""

import ast
import keyword
import re
import warnings
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from tfrbrowse.errors import UsageError
from tfrbrowse.records.keys import nearest_key

#: Limits that keep a hostile expression from taking all the time, the stack or the memory.
MAX_CHARACTERS = 100_000
MAX_DEPTH = 50
MAX_BITS = 1000
#: How much of an expression or a value is quoted in a message.
_SHOWN_SOURCE = 80
_SHOWN_VALUE = 40

#: These give one value for a whole list, or with axis=-1 for each innermost row.
REDUCTIONS = ("min", "max", "sum", "mean", "argmin", "argmax", "any", "all")
#: These need a vocabulary.
OF_VOCABULARIES = ("tokenize", "token_count", "lookup", "text")
#: Each function's arguments, with those in brackets optional.
FUNCTIONS = {
    **dict.fromkeys(["len", "size", "has", "dtype", "steps", "lens"], "key"),
    **dict.fromkeys(["sum", "mean", "argmin", "argmax", "cumsum", "flatten"], "key"),
    **dict.fromkeys(["min", "max", "concat"], "key[, ...]"),
    **dict.fromkeys(["any", "all", "from_first", "to_last"], "condition"),
    **dict.fromkeys(["int", "float", "float32", "str"], "key"),
    **dict.fromkeys(["abs", "floor", "ceil", "sqrt", "log", "exp", "isnan", "isinf"], "key"),
    **dict.fromkeys(["minimum", "maximum"], "a, b"),
    "round": "key[, digits]",
    "clip": "key, low, high",
    "fill": "key, value",
    "repeat": "key, count",
    "pad": "key, length[, value]",
    **dict.fromkeys(["chars", "words", "lower", "upper", "strip"], "text"),
    "substring": "text, start[, stop]",
    **dict.fromkeys(["contains", "startswith", "endswith"], 'key, "text"'),
    "matches": 'key, "pattern"',
    "replace": 'key, "old", "new"',
    "sha256": "key",
    **dict.fromkeys(["tokenize", "token_count"], 'text[, "vocabulary"]'),
    "lookup": 'category[, "vocabulary"]',
    "text": 'ids[, "vocabulary"]',
    "jpeg": "image[, quality]",
    "resize": 'image, height, width[, "nearest"]',
    **dict.fromkeys(["png", "rgb", "gray", "upright"], "image"),
    **dict.fromkeys(["image_height", "image_width", "image_channels", "image_format"], "image"),
    "wav": "samples, rate",
}
#: What to write instead of these.
_NO_FUNCTIONS = {
    "isin": "Write label in [1, 2].",
    "get": "It follows a mapping, as in {0: 1, 1: 0}.get(label, label).",
}
_KEYWORDS = {"and", "or", "not", "in", "is", "if", "else", "None", "True", "False"}
#: What these words mean where no key has their name.
_SPELLINGS = {"true": "True", "false": "False", "null": "None", "none": "None", "inf": "1e999"}
_SPELLINGS |= {word: word for word in ("and", "or", "not", "in", "is")}
_OPERATORS = {"&&": "and", "&": "and", "||": "or", "|": "or", "~": "not", "!": "not"}
_TOKEN = re.compile(
    r"""(?P<string>[rRbB]{0,2}("(\\.|[^"\\])*"|'(\\.|[^'\\])*'))
    |(?P<quoted>`(``|[^`])*`)
    |(?P<number>(0[xX][\da-fA-F_]+|(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?)(?!\w))
    |(?P<method>(\.str)?\.\w+(?=\s*\())
    |(?P<word>\w+)
    |(?P<other>\.\.\.|&&|\|\||//|\*\*|[=!<>]=|\S)""",
    re.VERBOSE | re.DOTALL,
)
#: The longest text that could be a key without backticks, and what is taken for an unknown one.
_KEY_RUN = re.compile(r"[\w/.:@#$-]{1,300}")
_PATH = re.compile(r"\w+(/\w+|\.\w+\b(?!\s*\(|\.contains))*")
_OPEN_BRACKET = re.compile(r"\s*\(")


class ExpressionError(UsageError):
    def __init__(self, cause: str, place: str = "Filter") -> None:
        super().__init__(cause, place)

    def __str__(self) -> str:
        return f"{self.args[1]}: {self.args[0]}"

    def at(self, place: str) -> "ExpressionError":
        return ExpressionError(self.args[0], place)


class _Token(NamedTuple):
    #: Where it starts in the text.
    start: int
    #: As Python's parser gets it. A key gets a stand-in, since its name may be anything.
    python: str
    key: str | None = None


def parse(text: str, known: Collection[str]) -> ast.expr:
    """The `known` keys tell a/b, the key, from a/b, the division."""
    if len(text) > MAX_CHARACTERS:
        raise ExpressionError(f"it is over the limit of {MAX_CHARACTERS:,} characters. Shorten it.")
    tokens = list(_tokens(text, known))
    try:
        with warnings.catch_warnings():
            # "\d" in a pattern is no mistake.
            warnings.simplefilter("ignore")
            tree = ast.parse(" ".join(token.python for token in tokens), mode="eval").body
    except SyntaxError as error:
        raise ExpressionError(_syntax_cause(text, tokens, error)) from None
    except (RecursionError, MemoryError):
        raise _too_deep() from None
    except ValueError:
        raise ExpressionError('it holds a byte that is not text. Write it as b"\\x00".') from None
    keys = {token.python: token.key for token in tokens if token.key is not None}
    return _tidied(tree, keys, depth=0)


def keys_in(tree: ast.AST) -> list[str]:
    called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name) and node not in called)
    return list(dict.fromkeys(name.id for name in names))


def functions_in(tree: ast.AST) -> set[str]:
    return {name for node in ast.walk(tree) if (name := function_name(node))}


def function_name(node: ast.AST) -> str | None:
    """The function that the node calls, if it is a call."""
    match node:
        case ast.Call(func=ast.Name(id=name)):
            return name
    return None


def constant(node: ast.expr | None) -> bytes | int | float | None:
    match node:
        case ast.Constant(value=str() as text):
            return text.encode(errors="surrogatepass")
        case ast.Constant(value=bytes() | int() | float() | None as value):
            return int(value) if isinstance(value, bool) else value
    raise ExpressionError(f"'{shown(node) if node else '**'}' is no number or text. Write one out.")


def check_call(name: str, count: int) -> None:
    if name not in FUNCTIONS:
        nearest = nearest_key(name, FUNCTIONS)
        advice = f"Did you mean {nearest}?" if nearest else f"There are {', '.join(FUNCTIONS)}."
        raise ExpressionError(f"there is no function {name}. {_NO_FUNCTIONS.get(name, advice)}")
    arguments = FUNCTIONS[name]
    least, most = arguments.partition("[")[0].count(",") + 1, arguments.count(",") + 1
    if count < least or (count > most and "..." not in arguments):
        raise ExpressionError(f"wrong arguments for {name}. Write {name}({arguments}).")


def shown(node: ast.AST) -> str:
    return shortened(ast.unparse(node))


def shortened(source: str, width: int = _SHOWN_SOURCE) -> str:
    return source if len(source) <= width else source[: width - 1] + "…"


def excerpt(value: object) -> str:
    """A value, short enough for a message."""
    start = value[:_SHOWN_VALUE] if isinstance(value, bytes) else value
    return shortened(value_source(start), _SHOWN_VALUE)


def key_source(name: str) -> str:
    """A key as an expression spells it."""
    is_plain = re.fullmatch(r"[A-Za-z_]\w*(/\w+)*", name, re.ASCII)
    if is_plain and not keyword.iskeyword(name.partition("/")[0]):
        return name
    return "`" + name.replace("`", "``") + "`"


def value_source(value: object) -> str:
    """A value as an expression spells it."""
    if not isinstance(value, bytes):
        return repr(value)
    try:
        source = repr(value.decode())
    except UnicodeDecodeError:
        return repr(value)
    return source if '"' in source else f'"{source[1:-1]}"'


def _tokens(text: str, known: Collection[str]) -> Iterator[_Token]:
    position = 0
    while match := _TOKEN.search(text, position):
        start, position = match.span()
        word, kind = match[0], match.lastgroup
        if kind == "quoted":
            yield _Token(start, f"k{start}", word[1:-1].replace("``", "`"))
        elif kind == "word" and (key := _key_at(text, start, word, known)) is not None:
            position = start + len(key)
            yield _Token(start, f"k{start}", key)
        elif kind == "word":
            yield _Token(start, word if word in _KEYWORDS else _SPELLINGS.get(word.lower(), word))
        elif kind == "method":
            yield _Token(start, word.replace(".str.contains", ".matches").replace(".str.", "."))
        else:
            yield _Token(start, _OPERATORS.get(word, word))


def _key_at(text: str, start: int, word: str, known: Collection[str]) -> str | None:
    """The key that starts with this word, or None if the word is part of the language."""
    run, path = _KEY_RUN.match(text, start), _PATH.match(text, start)
    assert run and path
    prefixes = [run[0][: part.end()] for part in re.finditer(r"\w+", run[0])]
    key = next((prefix for prefix in reversed(prefixes) if prefix in known), None)
    if key is not None and key != word and len(key) >= len(path[0]):
        return key
    if word in _KEYWORDS or _OPEN_BRACKET.match(text, start + len(word)):
        return None
    if key is None:
        return None if path[0].lower() in _SPELLINGS else path[0]
    # The path starts with a known key. It is a division, or else a misspelt longer key.
    divisor = path[0][len(key) + 1 :]
    divides = divisor in known or divisor in FUNCTIONS or divisor[:1].isdigit()
    return key if divides else path[0]


def _tidied(node: Any, keys: dict[str, str], depth: int) -> Any:
    """Gives keys their names back, and makes methods functions and negative numbers constants."""
    if depth > MAX_DEPTH:
        raise _too_deep()
    for name, value in ast.iter_fields(node):
        if isinstance(value, ast.AST):
            setattr(node, name, _tidied(value, keys, depth + 1))
        elif isinstance(value, list):
            value[:] = [_tidied(v, keys, depth + 1) if isinstance(v, ast.AST) else v for v in value]
    match node:
        case ast.Name(id=name):
            node.id = keys.get(name, name)
        case ast.keyword(arg=str() as name):
            node.arg = keys.get(name, name)
        case ast.Call(func=ast.Attribute(value=subject, attr=name)):
            node.func, node.args = ast.Name(name), [subject, *node.args]
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return ast.Constant(-number)
        case ast.Constant(value=int() as number) if number.bit_length() > MAX_BITS:
            raise ExpressionError("a number is too large. Write inf for infinity.")
    return node


def _too_deep() -> ExpressionError:
    return ExpressionError(f"it nests more than {MAX_DEPTH} levels deep. Simplify it.")


def _syntax_cause(text: str, tokens: list[_Token], error: SyntaxError) -> str:
    words = {token.key or token.python for token in tokens}
    if "=" in words and words.isdisjoint(["axis", "special"]):
        return "= does not compare. Write ==."
    if "if" in words and "else" not in words:
        return "an `if` has no `else`. Write a if condition else b."
    if "for" in words:
        return "there are no loops. Write any(tokens > 5) or all(tokens > 5)."
    if words & {'"', "'", "`"}:
        return "a quote is never closed. Close it."
    written = [token.python for token in tokens]
    for opening, closing in "()", "[]", "{}":
        if written.count(opening) > written.count(closing):
            return f"'{opening}' was never closed. Close it."
    end = 0
    for token in tokens if error.offset else ():
        end += len(token.python) + 1
        if end > (error.offset or 0):
            rest = text[token.start :][:20]
            return (
                f"cannot read it at column {token.start + 1}, '{rest}'. "
                "Put text in quotes, and a key with spaces in `backticks`."
            )
    return "it ends too soon. Finish it, as in label == 3."
