"""What an agent may still spend, and what it lends its children."""

from typing import Final

from msgspec.structs import replace

from wakeline_schemas import events as ev
from wakeline_schemas.state import Control, Turn
from wakeline_schemas.values import Budget, Failure, Grant

_SHARES: Final = 4  # a child gets at most this part of what is left, and can ask for more
_NOTHING: Final = 1e-9


def _used(control: Control) -> float:
    # A reply is billed when its iteration ends, but what it cost cannot be lent by its own calls.
    iteration = control.turn and control.turn.iteration
    unbilled = iteration.usage.credits if iteration else 0
    return control.usage.credits + unbilled + control.ledger.lent


def _under_own_limit(control: Control, budget: Budget) -> bool:
    return budget.credits is None or budget.credits - _used(control) > _NOTHING


def _lives_on_loans(control: Control, asked: Budget) -> bool:
    """A caller who gives a subagent a budget of its own overrules its parent."""
    return control.ledger.metered and asked.credits is None


def credits_left(control: Control, budget: Budget, asked: Budget) -> float | None:
    """None: there is no limit. `asked` is the part of `budget` that callers set."""
    loan = control.ledger.borrowed if _lives_on_loans(control, asked) else None
    bounds = [each for each in (budget.credits, loan) if each is not None]
    return min(bounds) - _used(control) if bounds else None


def plea(control: Control, budget: Budget, asked: Budget) -> ev.CreditsRequested | None:
    """For an agent that has run out, if more from its parent would help and is not asked for."""
    ledger = control.ledger
    if _lives_on_loans(control, asked) and _under_own_limit(control, budget) and not ledger.plea:
        # Without its children's debts, it would be sent ever smaller shares that never cover them.
        debts = sum(each.debt for each in ledger.starved.values())
        return ev.CreditsRequested(max(0.0, _used(control) - ledger.borrowed) + debts)
    return None


def iteration_limit(turn: Turn, budget: Budget) -> Failure | None:
    if turn.iterations < (most := budget.iterations_per_turn or 0):
        return None
    message = f"The turn reached its limit of {most} iterations: `budget.iterations_per_turn`."
    return Failure("iteration_limit", message)


def limit_reached(control: Control, turn: Turn, budget: Budget, asked: Budget) -> Failure | None:
    """Why the next model call must wait for a larger budget, if it must."""
    if (limit := iteration_limit(turn, budget)) is not None:
        return limit
    if control.ledger.hops > (most := budget.hops or 0):
        message = f"The chain of messages between agents passed {most} hops: `budget.hops`."
        return Failure("hop_limit", message)
    if (left := credits_left(control, budget, asked)) is not None and left <= _NOTHING:
        whose = "Its parent's" if _under_own_limit(control, budget) else "Its"
        return Failure("credit_limit", f"{whose} credits are spent: `budget.credits`.")
    return None


def relief(control: Control, budget: Budget, asked: Budget, child: str) -> ev.CreditsSent | None:
    """What a starved child can be sent, if anything."""
    if (left := credits_left(control, budget, asked)) is None:
        return ev.CreditsSent(child, None)
    debt = control.ledger.starved[child].debt
    return ev.CreditsSent(child, min(left, debt + left / _SHARES)) if left > _NOTHING else None


def spawn_refusal(control: Control, budget: Budget, depth: int) -> str | None:
    if depth >= (budget.depth or 0):
        return f"Subagents may be nested only {budget.depth} deep (budget.depth)."
    if control.ledger.children >= (budget.children or 0):
        return f"You have reached the limit of {budget.children} subagents (budget.children)."
    if _spawns_left(control, budget) < 1:
        return "You have used up your share of this tree's subagents (budget.descendants)."
    return None


def loan(control: Control, budget: Budget, asked: Budget, siblings: int, spawns: bool) -> Grant:
    """For a request to a child. `siblings` more may follow in the same reply."""
    shares = max(_SHARES, siblings + 2)
    left = credits_left(control, budget, asked)
    pool = _spawns_left(control, budget) if spawns else 0
    own = min((budget.children or 0) - control.ledger.children, pool // 2)
    lent = (pool - max(own, 0)) // shares
    return Grant(None if left is None else max(left, 0) / shares, max(lent, 0))


def given_back(control: Control) -> Grant:
    """Negative credits charge the parent with what was spent past the loan."""
    ledger = control.ledger
    spawns = None if ledger.spawns_granted is None else ledger.spawns_granted - ledger.spawns_used
    return Grant(ledger.borrowed - _used(control), spawns and max(spawns, 0))


def repayment(control: Control, parent: str) -> ev.CreditsSent | None:
    """For a child whose balance changed after its final notice, as when it had lent credits on."""
    ledger = control.ledger
    busy = control.message_ids or parent in ledger.askers or ledger.starved
    if busy or not ledger.metered or abs(rest := ledger.borrowed - _used(control)) <= _NOTHING:
        return None
    return ev.CreditsSent(parent, rest, back=True)


def inherited(budget: Budget, asked: Budget) -> Budget:
    """Depth and hops are counted along the tree, so a child keeps its parent's limits on them."""
    return replace(asked, credits=None, depth=budget.depth, hops=budget.hops)


def _spawns_left(control: Control, budget: Budget) -> int:
    ledger = control.ledger
    pool = (budget.descendants or 0) if ledger.spawns_granted is None else ledger.spawns_granted
    return pool - ledger.spawns_used
