"""Finds modules that import each other in a circle, in every crate of a Cargo workspace.

A file depends on the file that defines each name which it imports or spells as a path, however
many re-exports lie between. A re-export alone is no dependency, and unit tests are left out.
Within each module, the submodules (each with all that it holds) and the module's own file must
have an order in which none depends on a later one.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\bb?r(\#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL
)
UNIT_TESTS = re.compile(
    r"^\#\[cfg\((?:all\()?test\b.*\n(?:\#.*\n)*(?:pub\S* )?mod \w+(?:;| \{(?s:.*?)^\})",
    re.MULTILINE,
)
INLINE_MODULE = re.compile(r"^(?:pub )?mod \w+ \{.*?^\}", re.MULTILINE | re.DOTALL)
VISIBILITY = re.compile(r"\bpub\([^)]*\)")
USE = re.compile(r"(\bpub )?\buse ([^;<]+);")
CHILD = re.compile(r"\bmod (\w+);")
# Methods and associated items are indented, and types may be too, within a macro's braces.
ITEM = re.compile(
    r"(?:\b(?:struct|enum|trait)|^(?:\w+ +)*(?:union|type|fn|const|static|mod)) (\w+)", re.MULTILINE
)
PATH = re.compile(r"(?<![\w.])(?<!::)\w+(?:::\w+)*")


def use_paths(tree: str) -> Iterator[tuple[str, list[str]]]:
    """The name and the path of each import in a tree such as `a::{b, c::{self, d as e}}`."""
    prefixes: list[list[str]] = [[]]
    for words, delimiter in re.findall(r"([^{},]*)([{},])", tree + ","):
        spelled, _, alias = words.strip().partition(" as ")
        path = prefixes[-1] + [part for part in spelled.split("::") if part not in ("", "self")]
        if delimiter == "{":
            prefixes.append(path)
        elif spelled:
            yield alias or path[-1], path
        if delimiter == "}":
            prefixes.pop()


class Module:
    """One source file, and the modules that it declares."""

    def __init__(self, file: Path, parent: "Module | None" = None) -> None:
        self.file = file
        self.name = file.parent.name if file.name == "mod.rs" else file.stem
        self.parent = parent or self
        self.root: Module = parent.root if parent else self
        code = VISIBILITY.sub("pub", UNIT_TESTS.sub("", NOT_CODE.sub("", file.read_text())))
        code = INLINE_MODULE.sub(lambda inner: re.sub(r"(?<!::)super::", "self::", inner[0]), code)
        uses = [(public, *use) for public, tree in USE.findall(code) for use in use_paths(tree)]
        self.imports = {name: path for _, name, path in uses}
        self.globs = [path[:-1] for _, name, path in uses if name == "*"]
        body = CHILD.sub("", USE.sub("", code))
        self.items = set(ITEM.findall(body))
        self.paths = [path for public, _, path in uses if not public]
        # A child's bare name, with no `::` after it, is a variable or a field.
        names = CHILD.findall(code)
        self.paths += [path.split("::") for path in set(PATH.findall(body)) - set(names)]
        folder = file.with_suffix("") if parent and file.name != "mod.rs" else file.parent
        self.children: dict[str, Module] = {}
        for name in names:
            flat = folder / f"{name}.rs"
            self.children[name] = Module(flat if flat.exists() else folder / name / "mod.rs", self)

    def walk(self) -> Iterator["Module"]:
        yield self
        for child in self.children.values():
            yield from child.walk()

    def find(self, path: list[str], seen: frozenset[object] = frozenset()) -> "Module | None":
        """The module that defines what `path` means here, if it is in this crate."""
        if not path:
            return self
        name, rest = path[0], path[1:]
        if (self, name) in seen:
            return None
        seen |= {(self, name)}
        modules = {"crate": self.root, "super": self.parent, "self": self, **self.children}
        if name in modules and (rest or name not in self.imports):
            module = modules[name]
            # What a module neither imports nor visibly defines, one of its macros defines.
            is_own = len(rest) == 1 and rest[0] not in module.imports and not module.globs
            return module.find(rest, seen - {(self, name)}) or (module if is_own else None)
        if name in self.items:
            return self
        routes = [self.imports[name] + rest] if name in self.imports else []
        found = [self.find(route, seen) for route in routes]
        found += [
            source.find(path, seen) for glob in self.globs if (source := self.find(glob, seen))
        ]
        return next(filter(None, found), None)


def circles(parent: Module) -> Iterator[str]:
    """A description of each group among a module and its children that all reach each other."""
    part = {module: child for child in parent.children.values() for module in child.walk()}
    part[parent] = parent
    reasons: dict[tuple[Module, Module], str] = {}
    for user, own in part.items():
        for path in sorted(user.paths):
            owner = user.find(path)
            # Naming a module is no dependency; the paths that go on through it are.
            if owner in part and part[owner] is not own and owner.name != path[-1]:
                reasons[own, part[owner]] = f"  {user.file}: {path[-1]} from {owner.file}"
    reach = {a: {b for user, b in reasons if user is a} for a in part.values()}
    for middle, beyond in reach.items():
        for reached in reach.values():
            if middle in reached:
                reached |= beyond
    for group in {frozenset(b for b in reach[a] if a in reach[b]) for a in reach} - {frozenset()}:
        lines = sorted(reason for pair, reason in reasons.items() if group.issuperset(pair))
        yield "\n".join([f"a circle in {parent.file}:", *lines])


def main() -> None:
    command = ["cargo", "metadata", "--no-deps", "--format-version", "1"]
    workspace = json.loads(subprocess.check_output(command))
    roots = [
        Path(target["src_path"]).relative_to(workspace["workspace_root"])
        for package in workspace["packages"]
        for target in package["targets"]
        if target["kind"] != ["test"]
    ]
    modules = [module for root in roots for module in Module(root).walk()]
    found = sorted(circle for module in modules for circle in circles(module))
    print(*found, f"{len(found)} circles in {len(roots)} crates", sep="\n")
    sys.exit(bool(found))


if __name__ == "__main__":
    main()
