"""The call tree while it grows: each pass names a caller, a call site and a function, and gets a node."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from tui_advisor.analysis.code_index import CodeIndex

ROOT = -1


class Forest:
    """An *activation* is the node of a machine function; the nodes of its loops hang below it."""

    def __init__(self, index: CodeIndex) -> None:
        self.index = index
        self.parent: list[int] = []
        self.scope: list[int] = []
        self.activation: list[int] = []
        self.entered: dict[tuple[int, int], int] = {}  # (calling node, function) -> activation
        self.activations: dict[int, list[int]] = defaultdict(list)  # by function
        self.recursions: set[tuple[int, int]] = set()  # (calling node, activation above it)
        # What the survey or a trace saw of each function's callers, by calling node.
        self.seconds: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        self.indirect_seconds: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        self.indirect_entries: dict[int, Counter[int]] = defaultdict(Counter)
        self.aliases: dict[str, set[int]] = defaultdict(set)  # where calls by name really went, as with IFUNC
        self._scope_parent: list[int] = index.scope_parent.tolist()
        self._function_scope: list[int] = index.function_scope.tolist()
        self._inner: dict[tuple[int, int], int] = {}
        self._routes: dict[tuple[int, int], tuple[int, ...]] = {}

    def enter(self, caller: int, function: int) -> int:
        """The activation of a function called from this node. For a recursive call, one above the caller."""
        if (found := self.entered.get((caller, function))) is not None:
            return found
        scope, above = self._function_scope[function], caller
        while above != ROOT and self.scope[self.activation[above]] != scope:
            above = self.parent[self.activation[above]]
        if above == ROOT:
            node = self._add(caller, scope, len(self.parent))
            self.activations[function].append(node)
        else:
            node = self.activation[above]
            self.recursions.add((caller, node))
        self.entered[caller, function] = node
        return node

    def inside(self, activation: int, scope: int) -> int:
        """The node of one of the activation's scopes."""
        if (outer := self._scope_parent[scope]) < 0:
            return activation
        if (node := self._inner.get((activation, scope))) is None:
            node = self._inner[activation, scope] = self._add(self.inside(activation, outer), scope, activation)
        return node

    def path(self, node: int, stop: int = ROOT) -> Iterator[int]:
        """From a node upwards, short of `stop`."""
        while node not in (stop, ROOT):
            yield node
            node = self.parent[node]

    def route(self, site: int, function: int) -> tuple[int, ...]:
        """The tail calls, which leave no frame, that lead from a call to a function; the call itself comes first.

        Empty where the code does not show that the call leads there.
        """
        if site < 0:
            return ()
        if (site, function) not in self._routes:
            self._routes[site, function] = self._find_route(site, function)
        return self._routes[site, function]

    def _find_route(self, site: int, function: int) -> tuple[int, ...]:
        routes: list[tuple[int, ...]] = [(site,)]
        seen = set()
        for route in routes:
            for target in self.index.targets(route[-1]):
                if target == function:
                    return route
                if target not in seen:
                    seen.add(target)
                    routes.extend((*route, jump) for jump in self.index.tail_calls.get(target, ()))
        return ()

    def detour(self, caller: int, site: int) -> int:
        """The node that really made a call which does not lead where this site does.

        The site's callee jumped on, to a runtime or through a pointer, and left no frame.
        """
        index = self.index
        if site < 0 or (callee := int(index.instruction_callee[site])) < 0 or not index.code.functions.decoded[callee]:
            return caller
        outward = [jump for jump in index.tail_calls.get(callee, ()) if index.instruction_callee[jump] < 0]
        activation = self.enter(caller, callee)
        return self.inside(activation, int(index.instruction_scope[outward[0]])) if outward else activation

    def call(self, caller: int, site: int, function: int, seconds: float = 0.0) -> tuple[int, int]:
        """Enters a function by way of any tail calls. Gives the node that called it last, and its activation."""
        if not (route := self.route(site, function)):
            caller = self.detour(caller, site)
        for jump in route[1:]:
            jumper = int(self.index.instruction_function[jump])
            self.seconds[jumper][caller] += seconds
            caller = self.inside(self.enter(caller, jumper), int(self.index.instruction_scope[jump]))
        self.seconds[function][caller] += seconds
        return caller, self.enter(caller, function)

    def _add(self, parent: int, scope: int, activation: int) -> int:
        self.parent.append(parent)
        self.scope.append(scope)
        self.activation.append(activation)
        return len(self.parent) - 1
