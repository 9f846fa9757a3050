"""Changing a plan one choice at a time, so that no choice disturbs another."""

from collections.abc import Collection
from dataclasses import replace

from rnf_core.io.table import find_columns
from rnf_core.schema.roles import MEASURED_ROLES, TIME, Role
from rnf_core.schema.survey import Plan

_FOR_ONE_COLUMN = (Role.GROUP, Role.PREDICTIONS, Role.SUBJECT, TIME)


def chosen_roles(plan: Plan) -> dict[str, str]:
    """Every column that the user gave a role, in whichever of the plan's fields."""
    single = {plan.group: Role.GROUP, plan.predictions: Role.PREDICTIONS}
    named = {name: role for name, role in single.items() if name is not None}
    return {**plan.roles, **dict.fromkeys(plan.ignore, Role.IGNORED), **named}


def with_role(plan: Plan, name: str, role: str | None) -> Plan:
    """None leaves the column's role to be proposed."""
    others = {
        other: held
        for other, held in chosen_roles(plan).items()
        if other != name and not (held == role and role in _FOR_ONE_COLUMN)
    }
    return _with_roles(plan, others if role is None else others | {name: role})


def applicable(plan: Plan, names: Collection[str]) -> Plan:
    """Without the choices about other sheets' columns, and about the label from when it was a feature."""
    chosen = {
        name: role
        for name, role in chosen_roles(plan).items()
        if name in names and (name != plan.label or role in MEASURED_ROLES)
    }
    return _with_roles(plan, chosen)


def spelt_exactly(plan: Plan, names: Collection[str]) -> Plan:
    """A command may have named columns loosely, by position or by the object that holds them."""
    chosen = chosen_roles(plan)
    return _with_roles(plan, {each: chosen[name] for name in chosen for each in find_columns(names, name)})


def _with_roles(plan: Plan, chosen: dict[str, str]) -> Plan:
    def having(role: Role) -> tuple[str, ...]:
        return tuple(name for name in chosen if chosen[name] == role)

    is_single = len(having(Role.PREDICTIONS)) == 1  # classes may have a column each
    apart = (Role.IGNORED, Role.GROUP, *[Role.PREDICTIONS] * is_single)
    return replace(
        plan,
        ignore=having(Role.IGNORED),
        group=next(iter(having(Role.GROUP)), None),
        predictions=having(Role.PREDICTIONS)[0] if is_single else None,
        roles={name: str(role) for name, role in chosen.items() if role not in apart},
    )
