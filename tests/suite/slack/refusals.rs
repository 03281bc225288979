//! What the channel shows when Slack refuses a post, or a search.

use super::*;

#[tokio::test]
async fn a_locked_thread_holds_nothing_up_and_its_cards_go_to_the_channel() {
    let model = team(|member| format!("By {member}"));
    let (server, slack) = linked(&model, "http").await;
    slack.seen.lock().refuses = Some(|method, sent| {
        (method == "chat.postMessage" && !sent["thread_ts"].is_null()).then_some("restricted_action_thread_locked")
    });
    send(&server, &command(EDITOR, "First")).await;
    let bar = slack.shows("Approve all").await;
    assert_eq!(slack.top_level().len(), 3);
    send(&server, &click(EDITOR, &bar, "Approve all")).await;
    slack.shows("Task done").await;
    send(&server, &command(EDITOR, "Second")).await;
    slack.shows("Second").await;
    assert!(slack.showing("Findings of").is_empty());
}

#[tokio::test]
async fn a_refused_search_holds_nothing_up_and_a_refused_channel_loses_nothing() {
    let model = Provider::script([stall()]);
    let (server, slack) = linked(&model, "http").await;
    send(&server, &command(EDITOR, "Wait")).await;
    slack.shows("0 credits ($0.00), no budget").await;
    slack.seen.lock().refuses = Some(|method, _| (method == "conversations.replies").then_some("missing_scope"));
    slack.seen.lock().mishaps.push_back(Mishap::RateLimited);
    server.say("channels/desk", "First note").await;
    slack.shows("First note").await;

    slack.seen.lock().refuses = Some(|_, _| Some("not_in_channel"));
    server.say("channels/desk", "Second note").await;
    until("the refusal", || server.output().contains("invite the app")).await;
    slack.seen.lock().refuses = None;
    slack.shows("Second note").await;
}

#[tokio::test]
async fn approve_all_leaves_out_a_card_whose_blocks_were_refused() {
    let model = team(|member| format!("By {member}"));
    let (server, slack) = linked(&model, "http").await;
    slack.seen.lock().refuses =
        Some(|_, sent| sent["blocks"].to_string().contains("By writer").then_some("invalid_blocks"));
    send(&server, &command(EDITOR, "Write")).await;
    assert!(button(&slack.shows("2 cards").await, "Approve all").is_null());
    server.say("channels/desk", "A later pass").await;
    slack.shows("A later pass").await;
    assert!(slack.showing("Approve all").is_empty());
}
