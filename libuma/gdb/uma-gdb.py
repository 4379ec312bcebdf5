"""Lets gdb step over traps and print fabric memory. libuma/trap/debugger.cc is its other half."""

import re
import signal
from collections.abc import Iterator

import gdb

PAGE = 4096
MOST_BYTES = 64 * 1024  # of one value, which is gdb's own default limit
MOST_TOKENS = 64  # in a part of an expression
TRAPS_BEGIN, FAULT, FETCH, DIVERT = range(4)
IN_PLACE, UNREADABLE = range(2)
TOKEN = re.compile(r"""(?:"(?:\\.|[^"])*"|'[^']*'|[\w$]+|->|\+\+|--|<<=|>>=|[=!<>]=|::|\S)""")


def number(expression: str) -> int:
    """Evaluates C, whatever the program's language."""
    command = f"with language c -- output/u (unsigned long)({expression})"
    return int(gdb.execute(command, to_string=True))


def register(name: str) -> int:
    return int(gdb.newest_frame().read_register(name)) % 2**64


def read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def window() -> range:
    try:
        return range(*(number(f"*((unsigned long**)&uma_debugger_window)[{i}]") for i in (0, 1)))
    except gdb.error:
        return range(0)


def pass_traps() -> None:
    gdb.execute("handle SIGSEGV SIGBUS nostop noprint pass", to_string=True)


class Diversion(gdb.Breakpoint):  # type: ignore[misc]
    """Sends a thread past an instruction that libuma has already run for it.

    Each serves once. gdb asks breakpoints in the order of their making, and its own at this place
    must see the thread before it has moved."""

    def __init__(self, address: int, target: int, stack: int) -> None:
        super().__init__(f"*{address:#x}", internal=True)
        self.target = target
        self.meant_for = (gdb.selected_thread().global_num, stack)

    def stop(self) -> bool:
        if (gdb.selected_thread().global_num, register("rsp")) == self.meant_for:
            number(f"$pc = {self.target}")
            self.enabled = False
        return False


class Events(gdb.Breakpoint):  # type: ignore[misc]
    """Answers uma_debugger_event."""

    def __init__(self) -> None:
        super().__init__("uma_debugger_event", internal=True)
        self.diversions: list[Diversion] = []
        gdb.events.stop.connect(self.tidy)
        gdb.events.exited.connect(self.tidy)

    def tidy(self, event: object) -> None:
        for diversion in self.diversions:
            if isinstance(event, gdb.ExitedEvent) or not diversion.enabled:
                diversion.delete()
        self.diversions = [diversion for diversion in self.diversions if diversion.is_valid()]

    def stop(self) -> bool:
        event, first, second, third = map(register, ("rdi", "rsi", "rdx", "rcx"))
        if event == TRAPS_BEGIN:
            pass_traps()
        elif event == FAULT and first != signal.SIGFPE:  # gdb has stopped for that one itself
            gdb.write(f"\nProgram received signal {signal.Signals(first).name}, and it is no trap.")
            gdb.write(" `bt` shows the place below <signal handler called>.\n")
            return True
        elif event == FETCH:
            try:
                code = read(first, 16)
            except gdb.MemoryError:
                code = read(first, PAGE - first % PAGE)
            gdb.selected_inferior().write_memory(second, code)
        elif event == DIVERT:
            self.diversions.append(Diversion(first, second, third))
        return False


def pure_parts(expression: str) -> Iterator[str]:
    """Each run of tokens that neither assigns nor calls, shortest first. Most are no expression."""
    tokens = list(TOKEN.finditer(expression))
    for length in range(1, min(len(tokens), MOST_TOKENS) + 1):
        for start in range(len(tokens) - length + 1):
            run = tokens[start : start + length]
            words = [token[0] for token in run]
            text = expression[run[0].start() : run[-1].end()]
            calls = re.search(r"[\w\]>]\s*\(", text.replace("sizeof", ""))
            if not calls and not {"=", "++", "--", "<<=", ">>="} & set(words):
                yield text


def ranges_of(text: str) -> Iterator[tuple[int, int]]:
    """Where a value is, and then what it points at. The first must be fetched before the second."""
    try:
        value = gdb.parse_and_eval(text)
        if value.type.code == gdb.TYPE_CODE_REF:
            value = value.referenced_value()
        if value.address is not None:
            yield int(value.address), min(value.type.sizeof, MOST_BYTES)
        if value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR:
            yield int(value), 256  # more than gdb prints of a string
    except gdb.error:
        return


def fetch(expression: str) -> dict[int, bytes]:
    """Makes readable the pages that an expression needs. Returns the copies among them."""
    copies = {}
    seen = set()
    fabric = window()
    for text in pure_parts(expression) if fabric else ():
        for address, size in ranges_of(text):
            for page in range(address - address % PAGE, address + size, PAGE):
                if page not in fabric or page in seen:
                    continue
                seen.add(page)
                copy = number(f"((unsigned long (*)(unsigned long))uma_debugger_show)({page})")
                if copy not in (IN_PLACE, UNREADABLE):
                    copies[page] = read(copy, PAGE)
                    gdb.selected_inferior().write_memory(page, copies[page])
                elif copy == UNREADABLE and page <= address:
                    gdb.write(f"uma: the fabric cannot read {address:#x}\n", gdb.STDERR)
    return copies


def store_changes(copies: dict[int, bytes]) -> None:
    """Sends on what an assignment has written to the copies."""
    memset = "((int (*)(unsigned long, int, unsigned long))uma_memset)"
    for page, before in copies.items():
        for offset, byte in enumerate(read(page, PAGE)):
            if byte != before[offset] and number(f"{memset}({page + offset}, {byte}, 1)") != 0:
                raise gdb.GdbError(f"uma: the fabric cannot write {page + offset:#x}")


class Print(gdb.Command):  # type: ignore[misc]
    """Print the value of an expression, which may use fabric memory.
    It takes the options and formats of `call`."""

    def __init__(self) -> None:
        super().__init__("print", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, _from_tty: bool) -> None:
        try:
            copies = fetch(argument)
            # `call` is the same command, except that it shows no void.
            gdb.write(gdb.execute(f"call {argument}", to_string=True) or "void\n")
            store_changes(copies)
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None


def begin(objfile: gdb.Objfile) -> None:
    if "/libuma.so" not in (objfile.filename or "") or gdb.convenience_variable("uma") is not None:
        return
    gdb.set_convenience_variable("uma", 1)
    Events()
    Print()


gdb.events.new_objfile.connect(lambda event: begin(event.new_objfile))
for loaded in gdb.objfiles():
    begin(loaded)
if window():  # gdb has attached to a process that uses the fabric already
    pass_traps()
