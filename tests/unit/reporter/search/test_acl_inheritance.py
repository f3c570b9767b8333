"""The decision of a chain of inherited ACLs."""

from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlsight.common.model.feeds import Acl, Principal
from crawlsight.common.model.record import UrlRecord
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.reporter.projection.feed_writer import write_acls
from crawlsight.reporter.projection.snapshot import ProjectionSnapshot
from crawlsight.reporter.projection.tables import ProjectionTables
from crawlsight.reporter.reports.permissions import Identity, Permissions, format_principal

# For each inheritance type, the combined decision: the parent's selects the row, and the child's
# selects the column in the order of DECISIONS. P permits, D denies, - is indeterminate, and X
# denies whatever the ancestors decide.
TRUTH_TABLES = {
    "child-overrides": {"P": "PDP", "D": "PDD", "-": "PD-"},
    "parent-overrides": {"P": "PPP", "D": "DDD", "-": "PD-"},
    "and-both-permit": {"P": "PDD", "D": "DDD", "-": "DDD"},
    "leaf-node": {"P": "XXX", "D": "XXX", "-": "XXX"},
}
DECISIONS = "PD-"


def create_principal(access, name="amy", scope="user", **fields):
    return Principal(scope=scope, access=access, name=name, **fields)


# The principals with which an ACL gives each decision for the user amy in the group eng.
PRINCIPALS_BY_DECISION = {
    "P": [create_principal("permit", "eng", "group"), create_principal("deny", "bob")],
    "D": [create_principal("permit", "eng", "group"), create_principal("deny")],
    "-": [create_principal("permit", "amy", "group"), create_principal("permit", "eng")],
}


@pytest.fixture(scope="module")
def is_permitted(tmp_path_factory):
    data_directory = DataDirectory(tmp_path_factory.mktemp("acls"))
    data_directory.reports_directory.mkdir()
    with closing(ProjectionTables(data_directory.reports_directory)) as tables:
        tables.create_schema()
        tables.set_properties(is_built=True)

        def check_permission(acls, user="amy", groups=("eng",)):
            with tables.database.begin_transaction() as db:
                db.execute("DELETE FROM acls")
            write_acls(tables, acls)
            with closing(ProjectionSnapshot(data_directory)) as snapshot:
                return Permissions(snapshot, Identity(user, groups)).is_permitted(
                    UrlRecord(url="x:0")
                )

        yield check_permission


def create_chain(leaf_decision, *parents):
    acls = [Acl(url="x:0", principals=PRINCIPALS_BY_DECISION[leaf_decision])]
    for number, (inheritance, decision) in enumerate(parents, start=1):
        acls[-1].inherit_from = f"x:{number}"
        acls.append(
            Acl(
                url=f"x:{number}",
                inheritance=inheritance,
                principals=PRINCIPALS_BY_DECISION[decision],
            )
        )
    return acls


@pytest.mark.parametrize("inheritance", TRUTH_TABLES)
def test_each_inheritance_type_follows_its_truth_table(is_permitted, inheritance):
    for parent, row in TRUTH_TABLES[inheritance].items():
        for child, expected in zip(DECISIONS, row, strict=True):
            assert is_permitted(create_chain(child, (inheritance, parent))) == (expected == "P"), (
                parent,
                child,
            )
            # A permitting child-overrides grandparent distinguishes a denial from indeterminate.
            extended_chain = create_chain(child, (inheritance, parent), ("child-overrides", "P"))
            assert is_permitted(extended_chain) == (expected in "P-"), (parent, child)


decisions = st.sampled_from(DECISIONS)


@given(decisions, st.lists(st.tuples(st.sampled_from(list(TRUTH_TABLES)), decisions), max_size=5))
def test_each_parent_is_combined_with_the_decision_of_its_descendants(
    is_permitted, leaf_decision, parents
):
    decision = leaf_decision
    for inheritance, parent_decision in parents:
        decision = (
            decision
            if decision == "X"
            else TRUTH_TABLES[inheritance][parent_decision][DECISIONS.index(decision)]
        )
    assert is_permitted(create_chain(leaf_decision, *parents)) == (decision == "P")


def test_a_missing_acl_a_missing_or_deleted_parent_and_a_cycle_deny(is_permitted):
    acls = create_chain("P", ("child-overrides", "P"))
    assert is_permitted(acls) and not is_permitted([]) and not is_permitted(acls[:1])
    assert not is_permitted([acls[0], Acl(url="x:1", is_deleted=True)])
    acls[0].inheritance, acls[1].inherit_from = "child-overrides", "x:0"
    assert not is_permitted(acls)


@pytest.mark.parametrize(
    ("fields", "matching_users", "other_users"),
    [
        ({}, ["amy", " amy ", "Default::amy"], ["Amy", "CORP\\amy", "HR::amy"]),
        ({"domain": "CORP"}, ["CORP\\amy"], ["amy", "corp\\amy"]),
        ({"domain": "CORP", "is_case_sensitive": False}, ["corp\\AMY"], ["amy"]),
        ({"domain": "CORP", "namespace": "HR (old)"}, ["HR (old)::CORP\\amy"], ["CORP\\amy"]),
    ],
)
def test_a_principal_is_matched_by_namespace_domain_and_name(
    is_permitted, fields, matching_users, other_users
):
    principal = create_principal("permit", **fields)
    acls = [Acl(url="x:0", principals=[principal])]
    assert all(is_permitted(acls, user) for user in [*matching_users, format_principal(principal)])
    assert not any(is_permitted(acls, user) for user in other_users)
