//! Races that the seeds meet only now and then, each brought about on purpose.

use deskhand_events::{
    Code, CommandId, Head, Header, Id, Origin, Record, StreamId, Wake,
    meter::{self, Cap},
    session::{self, Session},
    task::{self, Command, Control, Delivery, Outcome, SlotUse, Spec, Task},
    testing,
};
use deskhand_log::Log;
use serde::Serialize;

use crate::{
    people::{self, Wish},
    world::World,
};

/// As by a node whose append was held up until it had lost the project.
fn store_late(world: &mut World, stream: &StreamId, head: Head, event: impl Serialize, wake: Wake) {
    let header = Header { wake, ..testing::header(stream, &head) };
    let (log, record) = (world.owner().log.clone(), Record::seal(header, &[event]).unwrap());
    world.run(async move { assert!(log.append(&head, record).await.is_ok()) });
}

fn carry_out(world: &mut World, wish: Wish) {
    world.request(wish);
    world.come_to_rest();
}

fn solo_task(world: &World) -> Spec {
    let spec = people::any_task(&world.outside.chance, people::solo());
    Spec { agent: Some(people::solo().key), budget: None, ..spec }
}

#[test]
fn the_owner_takes_up_the_work_that_a_late_record_leaves_owed() {
    let mut world = World::new(0);
    let spec = solo_task(&world);
    let started = task::Event::TaskStarted(Box::new(spec.clone()));
    store_late(&mut world, &spec.stream(), Head::default(), started, Wake::Now);
    world.come_to_rest();
    assert_eq!(world.outside.ledger.lock().tasks[&spec.id].outcome(), Some(Outcome::Done));
}

#[test]
fn an_actor_that_missed_a_late_record_does_not_answer_that_nothing_changes() {
    let (mut world, cap) = (World::new(0), Cap::DailyRequests);
    let meter = |world: &World| world.outside.ledger.lock().meters[&cap.stream()].clone();
    carry_out(&mut world, Wish::SetCap(cap.clone(), Some(5)));
    let lifted = meter::Event::CapSet { limit: None, period: "2026-01-31".into(), used_unmetered: 0 };
    let head = meter(&world).head;
    store_late(&mut world, &cap.stream(), head, lifted, Wake::Never);
    world.come_to_rest();
    carry_out(&mut world, Wish::SetCap(cap.clone(), Some(5)));
    assert_eq!(meter(&world).limit, Some(5));
}

/// The model checks each request.
#[test]
fn a_note_that_is_stored_while_the_history_is_being_read_is_sent_once() {
    for seed in 0..8 {
        let mut world = World::new(seed);
        let (spec, node, outside) = (solo_task(&world), world.owner().node.clone(), world.outside.clone());
        let (id, stream) = (spec.id, spec.stream());
        let interrupt =
            move || Control::Message { note: people::any_note(&outside.chance), delivery: Delivery::Immediate };
        world.run(async move {
            node.send::<Task>(&stream, Command::Start(Box::new(spec)), Origin::default()).await.unwrap();
            for _ in 0..5 {
                node.send::<Task>(&stream, Command::Control(interrupt()), Origin::default()).await.ok();
            }
        });
        world.come_to_rest();
        assert_eq!(world.outside.ledger.lock().tasks[&id].outcome(), Some(Outcome::Done));
    }
}

#[test]
fn a_refused_revival_is_not_acknowledged_when_it_is_repeated_after_a_later_claim() {
    let mut world = World::new(0);
    let spec = solo_task(&world);
    let (task, key, control) = (spec.id, Id::derive("same"), Control::Continue { text: "Go on.".into() });
    let go_on = Wish::Press(task, control.clone());
    carry_out(&mut world, Wish::Give(Box::new(spec)));
    // As if the cap had been reached between the press and its claim.
    carry_out(&mut world, Wish::SetCap(Cap::DailyRequests, Some(1)));
    let (node, command) = (world.owner().node.clone(), Some(CommandId { key, content: key }));
    let claim = session::Command::Claim { task, start: SlotUse::Revive(control), releases: Some(1), command };
    let origin = Origin { command, ..Origin::default() };
    world.run(async move { assert!(node.send::<Session>(&people::solo(), claim, origin).await.is_ok()) });
    world.come_to_rest();
    carry_out(&mut world, Wish::SetCap(Cap::DailyRequests, None));
    carry_out(&mut world, go_on.clone());
    let node = world.owner().node.clone();
    world.run(async move { assert_eq!(go_on.send(&node, key).await.unwrap_err().code, Code::WrongState) });
}
