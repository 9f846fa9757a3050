from hypothesis import given
from hypothesis import strategies as st

from rnf_core.schema.plan_edits import applicable, chosen_roles, spelt_exactly, with_role
from rnf_core.schema.roles import SETTABLE_ROLES
from rnf_core.schema.survey import Plan

ROLES = st.sampled_from([*SETTABLE_ROLES, "group", "predictions", None])


@given(st.lists(st.tuples(st.sampled_from("abcd"), ROLES), max_size=12))
def test_a_choice_disturbs_only_the_earlier_holder_of_a_role_that_one_column_can_have(edits):
    plan = Plan("y", decimal=",")
    for name, role in edits:
        before, plan = chosen_roles(plan), with_role(plan, name, role)
        after = chosen_roles(plan)
        displaced = role in ("group", "predictions", "subject", "time")
        assert (after.pop(name, None), plan.label, plan.decimal) == (role, "y", ",")
        assert after == {n: r for n, r in before.items() if n != name and not (displaced and r == role)}


def test_only_choices_about_this_tables_features_apply():
    plan = Plan("y", ignore=["y", "gone", "a"], group="also gone", roles={"b": "source"})
    assert applicable(plan, ["a", "b", "y"]) == Plan("y", ignore=("a",), roles={"b": "source"})
    assert applicable(Plan("y", roles={"y": "angle"}), ["y"]).roles == {"y": "angle"}


def test_a_commands_loose_names_become_exact():
    plan = spelt_exactly(Plan("y", ignore=["q"], group="0"), ["Site", "q.1", "q.2", "y"])
    assert (plan.ignore, plan.group) == (("q.1", "q.2"), "Site")
