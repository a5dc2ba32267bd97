"""The syntax of VRML 1 and 2: text to a tree of nodes, with every prototype expanded."""

import re
from dataclasses import dataclass, field

from scan3d.core.arrays import Array
from scan3d.io.limits import within_limit
from scan3d.io.numbers import numbers

COMMENT = rb"#[^\r\n]*+"
GAP = rb"(?:[\s,]++|" + COMMENT + rb")*+"
STRING = rb'"(?:[^"\\]++|\\[\s\S])*+"?'
WORD = rb'[^\s,{}\[\]"#]++'
# A whole run of numbers is one token.
NUMBERS = rb"[-+.\d](?:[-+.\d\s,]++|(?<=[\d.])[eE]|(?<=0)[xX][\da-fA-F]++|" + COMMENT + rb")*+"
TOKEN = re.compile(GAP + b"(" + b"|".join([STRING, rb"[{}\[\]]", NUMBERS, WORD]) + b")?")
NAME = re.compile(GAP + b"(" + WORD + b")?")  # exporters start names with digits too
VALUE_STARTS = b'"+-.0123456789'
DECLARATIONS = (b"field", b"exposedField", b"eventIn", b"eventOut")


@dataclass(eq=False)
class Node:
    kind: bytes
    values: dict[bytes, list[bytes]] = field(default_factory=dict)  # each field's tokens
    children: list[tuple[bytes, "Node"]] = field(default_factory=list)  # with their fields' names
    links: dict[bytes, bytes] = field(default_factory=dict)  # `field IS name`, in a prototype
    size: int = 1  # nodes from it down, with every reuse counted

    def tokens(self, *names: bytes) -> list[bytes]:
        """The value of the first of these fields that it has."""
        return next((self.values[name] for name in names if name in self.values), [])

    def text(self, *names: bytes) -> bytes:
        text = b" ".join(self.tokens(*names))
        return re.sub(COMMENT, b"", text) if b"#" in text else text

    def array(self, *names: bytes, default: bytes = b"") -> Array:
        return numbers((self.text(*names) or default).replace(b",", b" "))

    def add(self, name: bytes, child: "Node") -> None:
        self.children.append((name, child))
        self.size = within_limit(self.size + child.size, "parts")


@dataclass(frozen=True)
class Prototype:
    defaults: Node
    body: Node


class Parser:
    """Recursive descent over the tokens. It knows no kind of node, so it reads both versions."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        self.position = 0
        self.named: dict[bytes, Node] = {}  # by DEF
        self.prototypes: dict[bytes, Prototype] = {}
        self.external: set[bytes] = set()  # kinds of node that another file defines
        self.nodes_made = 0

    def parse(self) -> Node:
        return self._node(b"", end=b"", depth=0)

    def _take(self, pattern: re.Pattern[bytes] = TOKEN) -> bytes:
        """The next token, which is empty at the end of the text."""
        match = pattern.match(self.text, self.position)
        assert match  # all of it is optional
        self.position = match.end()
        return match[1] or b""

    def _take_if(self, token: bytes) -> bool:
        match = re.compile(GAP + re.escape(token)).match(self.text, self.position)
        if match:
            self.position = match.end()
        return bool(match)

    def _new(self, kind: bytes, depth: int) -> Node:
        within_limit(depth, "levels of nesting")
        self.nodes_made = within_limit(self.nodes_made + 1, "parts")
        return Node(kind)

    def _node(self, kind: bytes, *, end: bytes, depth: int) -> Node:
        """The fields and children from here up to the token `end`."""
        node = self._new(kind, depth)
        in_declarations = end == b"]"  # of a prototype's fields
        name = b""  # of the field that is being read
        label = b""  # that DEF gives the next node
        while (token := self._take()) != end:
            if not token:
                raise ValueError("it is cut short")
            if token == b"}" and not depth:  # one too many, after the scene
                break
            if token == b"[" and in_declarations:
                self._list(node, name, depth)
            elif token == b"DEF":
                label = self._take(NAME)
            elif token == b"USE":
                node.add(name, self._used(self._take(NAME)))
            elif token == b"IS":
                node.links[name] = self._take(NAME)
            elif token == b"ROUTE":
                self._skip_route()
            elif token in (b"PROTO", b"EXTERNPROTO"):
                self._prototype(depth, is_external=token == b"EXTERNPROTO")
            elif token in DECLARATIONS and in_declarations:
                self._take()  # its type
                name = self._take(NAME)
            elif token[0] in VALUE_STARTS:
                node.values.setdefault(name, []).append(token)
            elif self._take_if(b"{"):
                child = self._child(token, depth + 1)
                if label:
                    self.named[label] = child
                    label = b""
                node.add(name, child)
            elif token.isupper():  # TRUE, CLAMP, PER_FACE
                node.values.setdefault(name, []).append(token)
            elif token not in (b"[", b"]"):
                name = token
        return node

    def _list(self, node: Node, name: bytes, depth: int) -> None:
        """A default in brackets, whose end must not be taken for that of the declarations."""
        listed = self._node(b"", end=b"]", depth=depth + 1)
        node.values[name] = listed.tokens(b"")
        for _, child in listed.children:
            node.add(name, child)

    def _skip_route(self) -> None:
        for _ in ("source", "TO", "target"):
            self._take(NAME)

    def _used(self, label: bytes) -> Node:
        if label not in self.named:
            raise ValueError(f"it has USE {label.decode(errors='replace')} with no DEF before it")
        return self.named[label]

    def _child(self, kind: bytes, depth: int) -> Node:
        node = self._node(kind, end=b"}", depth=depth)
        if kind not in self.prototypes:
            return node
        prototype = self.prototypes[kind]
        _, drawn = prototype.body.children[0]  # the others are not part of the scene
        return self._expanded(drawn, node, prototype.defaults, depth)

    def _prototype(self, depth: int, *, is_external: bool) -> None:
        kind = self._take(NAME)
        if not self._take_if(b"["):
            raise ValueError("a PROTO has no list of fields")
        outer_names = self.named
        self.named = dict(outer_names)  # a DEF inside does not hide one outside
        defaults = self._node(kind, end=b"]", depth=depth + 1)
        if is_external:
            self.external.add(kind)
        elif self._take_if(b"{"):
            body = self._node(kind, end=b"}", depth=depth + 1)
            if body.children:
                self.prototypes[kind] = Prototype(defaults, body)
        self.named = outer_names

    def _expanded(self, template: Node, given: Node, defaults: Node, depth: int) -> Node:
        """A copy of part of a prototype's body, with the fields that are given filled in."""
        node = self._new(template.kind, depth)
        node.values = dict(template.values)
        for name, child in template.children:
            node.add(name, self._expanded(child, given, defaults, depth + 1))
        for name, link in template.links.items():
            if link in given.links:  # within another prototype, which fills it in later
                node.links[name] = given.links[link]
                continue
            is_given = link in given.values or any(link == held_in for held_in, _ in given.children)
            source = given if is_given else defaults
            if link in source.values:
                node.values[name] = source.values[link]
            for held_in, child in source.children:
                if held_in == link:
                    node.add(name, child)
        return node
