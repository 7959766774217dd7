"""`State`, and each private part of Numba that `twinsense.jit` rests on.

If these fail on a new Numba, the test's name says which part moved. test_compilation.py does the
same for `DiskCache`.
"""

import gc
from typing import Annotated

import numba
import numpy as np
import pytest
from numba.core import codegen
from numba.core.errors import TypingError

from twinsense.jit import Floats, State, Unsaved, bind, kernel
from twinsense.jit.calls import Remote, call


class Account(State):
    entries: Floats  # (rows, columns)
    total: float = 0.0
    count: int = 0
    overdrawn: bool = False

    @kernel
    def book(self, row, amount):
        if row < 0:
            raise ValueError("no such row")
        self.entries[row, 1] += amount
        self.total += amount
        self.count += 1
        self.overdrawn = self.total < 0


class Bank(State):
    account: Account

    @kernel
    def charge(self, fee):
        self.account.book(2, -fee)
        return self.account.total


@pytest.fixture
def account():
    return Account(entries=np.zeros((3, 2)))


def test_only_unsaved_means_unsaved(account):
    class Marked(State):
        plain: float = 0.0
        noted: Annotated[float, "metres"] = 0.0
        worded: Annotated[int, "unsaved"] = 0
        array: Annotated[Floats, "(sensors,)"]
        inner: Annotated[Bank, "nested"]
        scratch: Unsaved[float] = 0.0
        noted_inside: Unsaved[Annotated[float, "metres"]] = 0.0
        noted_outside: Annotated[Unsaved[float], "metres"] = 0.0

    saved = Marked(array=np.zeros(1), inner=Bank(account=account)).saved()
    assert {path.split(".")[0] for path in saved} == {"plain", "noted", "worded", "array", "inner"}


def test_states_whose_fields_differ_only_in_name_never_share_code():
    def pair_of(*names):
        fields = {"__annotations__": dict.fromkeys(names, float)}
        return type("Pair", (State,), fields)(left=1.0, right=2.0)

    left = kernel(lambda pair: pair.left)
    assert left(pair_of("left", "right")) == left(pair_of("right", "left")) == 1.0


def test_state_type_shares_every_kind_of_field_with_python(account):
    account.total = 1.0
    assert Bank(account=account).charge(2.5) == -1.5
    assert (account.total, account.count, account.overdrawn) == (-1.5, 1, True)
    assert account.entries.tolist() == [[0, 0], [0, 0], [0, -2.5]]


def test_invariant_loads_reach_llvm_for_addresses_but_not_for_scalars(account):
    def code_of(function):
        dispatcher = kernel(function).for_python
        dispatcher(account)
        return dispatcher.inspect_llvm(dispatcher.signatures[0])

    assert "!invariant.load" in code_of(lambda account: account.entries[1, 1])
    assert "!invariant.load" not in code_of(lambda account: account.total)


def test_subroutine_leaves_optimising_and_machine_code_to_the_outermost_kernel(monkeypatch):
    inner = kernel(lambda number: number + 1)
    middle = kernel(lambda number: 2 * inner(number))
    outer = kernel(lambda number: middle(number) + inner(number))
    kernel(lambda: 0)()  # Numba builds its own libraries on first use
    stages = []

    def watch(owner, stage):
        run = getattr(owner, stage)
        monkeypatch.setattr(owner, stage, lambda self: stages.append(stage) or run(self))

    watch(codegen.CPUCodegen, "_function_pass_manager")
    watch(codegen.CPUCodegen, "_module_pass_manager")
    watch(codegen.CPUCodeLibrary, "_finalize_final_module")
    assert outer(3) == 12
    assert stages == ["_module_pass_manager", "_finalize_final_module"]


@pytest.mark.parametrize("running", [True, False])
def test_a_failed_compilation_leaves_the_collector_as_it_was(running):
    broken = kernel(lambda: object())
    (gc.enable if running else gc.disable)()
    try:
        with pytest.raises(TypingError):
            kernel(lambda: broken())()
        assert gc.isenabled() == running
    finally:
        gc.enable()


def test_nrt_option_keeps_allocation_and_reference_counts_out():
    def last(rows):
        return rows[-1][-1]

    ours, usual = kernel(last).for_python, numba.njit(last)
    for dispatcher in (ours, usual):
        assert dispatcher(np.eye(2)) == 1
    assert "NRT_" in usual.inspect_llvm(usual.signatures[0])
    assert "NRT_" not in ours.inspect_llvm(ours.signatures[0])
    with pytest.raises(Exception, match="NRT"):
        kernel(lambda: np.zeros(3)[0])()


def test_bind_enters_the_machine_code_with_no_dispatch(account, monkeypatch):
    book = bind(account.book, 0, 0.0)
    monkeypatch.setitem(vars(account), "_numba_type_", None)  # which a dispatcher would ask for
    book(1, 4.0)
    assert account.entries[1, 1] == 4
    with pytest.raises(ValueError, match="no such row"):
        book(-1, 4.0)


def test_remote_passes_arguments_in_and_errors_out(account):
    @kernel
    def book_twice(remote, row, amount):
        call(remote, (row, amount))
        call(remote, (row - 1, amount))

    remote = Remote.to(account.book, 0, 0.0)
    book_twice(remote, 2, 1.5)
    assert account.entries[:, 1].tolist() == [0, 1.5, 1.5]
    with pytest.raises(ValueError, match="no such row"):
        book_twice(remote, 0, 1.5)
