//! Which projects a node should take and give up. Every node works this out alike, from the same leases.

use std::collections::{BTreeMap, BTreeSet};

use deskhand_events::Name;

use super::leases::{Life, Scope, Table};

#[derive(Debug, Default, PartialEq)]
pub(super) struct Plan {
    pub take: Vec<Name>,
    /// How many of its projects the node should hand to others.
    pub surplus: usize,
}

/// Each free project goes to the node that has the fewest. None moves unless two nodes differ by more than one.
pub(super) fn plan(table: &Table, projects: &BTreeSet<Name>, me: Life) -> Plan {
    let staying = table.members().filter(|member| !member.is_leaving);
    let mut loads: BTreeMap<Life, usize> = staying.map(|member| (member.life, 0)).collect();
    let mut free = Vec::new();
    for project in projects {
        match table.owner(&Scope::Project(project.clone())) {
            Some(owner) => drop(loads.entry(owner).and_modify(|load| *load += 1)),
            None => free.push(project),
        }
    }
    let mut plan = Plan::default();
    for project in free {
        if let Some((node, load)) = loads.iter_mut().min_by_key(|(_, load)| **load) {
            *load += 1;
            plan.take.extend((*node == me).then(|| project.clone()));
        }
    }
    if !loads.contains_key(&me) {
        plan.surplus = if loads.is_empty() { 0 } else { usize::MAX };
    }
    while let Some((&fullest, &most)) = loads.iter().max_by_key(|(_, load)| **load)
        && let Some(fewest) = loads.values_mut().min().filter(|fewest| **fewest + 1 < most)
    {
        *fewest += 1;
        loads.insert(fullest, most - 1);
        plan.surplus += usize::from(fullest == me);
    }
    plan
}

#[cfg(test)]
mod tests {
    use deskhand_events::Id;
    use proptest::prelude::*;
    use serde::Serialize;

    use super::{super::leases::Member, *};

    fn write(table: &mut Table, key: &str, value: Option<impl Serialize>) {
        let revisions =
            table.nodes.values().map(|node| node.revision).chain(table.claims.values().map(|claim| claim.revision));
        let revision = revisions.max().unwrap_or(0) + 1;
        table.apply(key, &serde_json::to_vec(&value).unwrap(), revision);
    }

    fn join(table: &mut Table, node: u8) -> Life {
        let life = Life::fresh(Id::derive(node));
        write(table, &life.key(), Some(Member { life, name: node.to_string(), lapse_ms: 1, is_leaving: false }));
        life
    }

    #[test]
    fn a_claim_ends_with_its_life_and_not_for_want_of_news() {
        let (mut table, scope) = (Table::default(), Scope::singleton("feeds"));
        join(&mut table, 1);
        let unheard_of = Life::fresh(Id::derive(1));
        write(&mut table, &scope.to_string(), Some(unheard_of));
        assert_eq!(table.owner(&scope), Some(unheard_of));
        join(&mut table, 1);
        assert_eq!(table.owner(&scope), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn whoever_comes_and_goes_the_projects_settle_evenly(count in 0..30usize, changes in prop::collection::vec((0..4u8, any::<bool>()), 1..8)) {
            let projects: BTreeSet<Name> = (0..count).map(|number| Id::derive(number).into()).collect();
            let key = |project: &Name| Scope::Project(project.clone()).to_string();
            let held = |table: &Table, life| {
                let is_held = |project: &&Name| table.owner(&Scope::Project((*project).clone())) == Some(life);
                projects.iter().filter(is_held).cloned().collect::<Vec<_>>()
            };
            let mut table = Table::default();
            join(&mut table, 9);
            for (node, joins) in changes {
                let life = join(&mut table, node);
                if !joins {
                    write(&mut table, &life.key(), None::<Member>);
                }
                let lives: Vec<_> = table.members().map(|member| member.life).collect();
                for &life in lives.iter().cycle().take(10 * lives.len()) {
                    let Plan { take, surplus } = plan(&table, &projects, life);
                    held(&table, life).iter().take(surplus).for_each(|project| write(&mut table, &key(project), None::<Life>));
                    take.iter().for_each(|project| write(&mut table, &key(project), Some(life)));
                }
                let loads: Vec<_> = lives.iter().map(|life| held(&table, *life).len()).collect();
                prop_assert_eq!(loads.iter().sum::<usize>(), count);
                prop_assert!(loads.iter().max().unwrap() - loads.iter().min().unwrap() <= 1);
                prop_assert!(lives.iter().all(|life| plan(&table, &projects, *life) == Plan::default()));
            }
        }
    }
}
