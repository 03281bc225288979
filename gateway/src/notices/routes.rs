//! Routes for subscriptions to notices.

use std::{cmp::Reverse, sync::Arc, time::Duration};

use deskhand_actors::Committed;
use deskhand_client::api::notices::{NoticeDelivery, NoticeWays, SubscriptionState, SubscriptionView};
use deskhand_events::{
    Code, Id, Kind, Refusal, StreamId, Time,
    automation::Automation,
    outbox::{Command, Delivery, Destination, Fate, Outbox, Scope, Subscription, Terms},
    project::Role,
};
use tokio::time::timeout;

use super::{ATTEMPT_TIMEOUT, Notices, check_destination, has_access, outbox, webhook};
use crate::routing::{
    Admin, Api, Caller, Empty, Given, Json, NoContent, Page, Paging, Path, Problem, Reply, Viewer, WritingViewer,
};

/// A test may have to wait for the attempt that is under way.
const TEST_WAIT: Duration = ATTEMPT_TIMEOUT.saturating_mul(2).saturating_add(Duration::from_secs(5));

pub fn routes(api: &mut Api) {
    let all = "/v1/projects/{project}/subscriptions";
    let one = "/v1/projects/{project}/subscriptions/{id}";
    api.get("/v1/notices/ways", "Tell how this server can send notices", ways);
    api.post(
        "/v1/projects/{project}/destination-checks",
        "Check that notices could be sent there; it sends none",
        check,
    );
    api.get(all, "List subscriptions to notices", list);
    api.post(all, "Subscribe to notices", subscribe);
    api.get(one, "Get a subscription", show);
    api.put(one, "Replace a subscription's terms", amend);
    api.delete(one, "Remove a subscription", unsubscribe);
    api.post(&format!("{one}/test"), "Send a test notice", send_test);
    api.get(&format!("{one}/deliveries"), "List a subscription's waiting and recent deliveries", deliveries);
}

fn view(viewer: &Viewer, id: Id, subscription: &Subscription) -> Result<SubscriptionView, Refusal> {
    let mut terms = subscription.terms.clone();
    if viewer.token.read_only {
        terms.to = terms.to.without_secret();
    }
    let state = match has_access(&viewer.desk, subscription)? {
        false => SubscriptionState::AccessLost,
        true if subscription.is_gone => SubscriptionState::Gone,
        true => SubscriptionState::Active,
    };
    Ok(SubscriptionView {
        id,
        project: subscription.project.clone(),
        person: subscription.person.clone(),
        state,
        waiting: subscription.waiting.len(),
        last_error: subscription.last_error.clone(),
        terms,
        secret: None,
    })
}

fn delivery_view(subscription: &Subscription, delivery: &Delivery, now: Time) -> NoticeDelivery {
    NoticeDelivery {
        id: delivery.id,
        kind: delivery.notice.kind,
        title: delivery.notice.title.clone(),
        queued_at: delivery.queued_at,
        state: delivery.fate,
        attempts: delivery.attempts,
        next_attempt_at: (delivery.fate == Fate::Waiting).then(|| subscription.due(delivery, now)),
        finished_at: delivery.finished_at,
        error: delivery.error.clone(),
    }
}

fn may_see(viewer: &Viewer, subscription: &Subscription) -> bool {
    let is_own = subscription.terms.scope == Scope::Person && subscription.person == *viewer.person();
    subscription.project == viewer.project && (is_own || viewer.role == Role::Admin)
}

async fn find(viewer: &Viewer, path: &Path) -> Result<(Id, Arc<Subscription>), Refusal> {
    let id: Id = path.get("id")?;
    // It may have been saved a moment ago, through another node.
    viewer.desk.node.views().caught_up().await?;
    let found = outbox(&viewer.desk)?.subscriptions.get(&id).cloned();
    Ok((id, found.filter(|subscription| may_see(viewer, subscription)).ok_or_else(|| Outbox::unknown(id))?))
}

/// An admin may see and remove a person's subscription, and no more.
async fn find_own(viewer: &Viewer, path: &Path) -> Result<Id, Refusal> {
    let (id, subscription) = find(viewer, path).await?;
    if subscription.terms.scope == Scope::Person && subscription.person != *viewer.person() {
        return Err(Refusal::forbidden(format!("Only {} may change or test this subscription.", subscription.person)));
    }
    Ok(id)
}

async fn carry_out(viewer: &Viewer, command: Command) -> Result<Committed<Outbox>, Refusal> {
    viewer.desk.node.send::<Outbox>(&Outbox::stream(), command, viewer.origin()).await
}

fn check_terms(notices: &Notices, viewer: &Viewer, terms: &Terms) -> Result<(), Refusal> {
    viewer.require(&viewer.project, terms.scope.role())?;
    terms.check()?;
    check_destination(notices, &terms.to)?;
    if let Some(name) = terms
        .watchlist
        .as_ref()
        .filter(|name| viewer.desk.project(&viewer.project).is_ok_and(|it| !it.watchlists.contains_key(*name)))
    {
        return Err(Refusal::not_found(format!("There is no watchlist named {name}. Create it first.")));
    }
    if let Some(name) = &terms.automation
        && viewer
            .desk
            .node
            .views()
            .state::<Automation>(&StreamId::new(&viewer.project, Kind::Automation, name.clone()))?
            .definition
            .is_none()
    {
        return Err(Refusal::not_found(format!("There is no automation named {name}. Create it first.")));
    }
    let needs_link = matches!(terms.to, Destination::Slack { channel: None });
    if needs_link && viewer.desk.workspace()?.person(viewer.person())?.slack_user.is_none() {
        let remedy = "You have no Slack user. Ask the owner to run `deskhand person link-slack`.";
        return Err(Refusal::new(Code::NotLinked, remedy));
    }
    Ok(())
}

async fn save(notices: &Notices, viewer: &Viewer, id: Id, command: Command) -> Reply<SubscriptionView> {
    let outbox = carry_out(viewer, command).await?;
    let saved = view(viewer, id, outbox.subscription(id)?)?;
    let is_webhook = matches!(saved.terms.to, Destination::Webhook { .. });
    let secret = if is_webhook { Some(webhook::secret_of(notices, id).await?) } else { None };
    Ok(Json(SubscriptionView { secret, ..saved }))
}

async fn ways(_: Caller, Given(notices): Given<Notices>) -> Json<NoticeWays> {
    let Notices { email, chat, .. } = &*notices;
    Json(NoticeWays { email: email.is_some(), slack: chat.is_some(), webhook: true })
}

async fn check(_: Admin, Given(notices): Given<Notices>, Json(to): Json<Destination>) -> Reply<Empty> {
    check_destination(&notices, &to)?;
    Ok(Json(Empty {}))
}

async fn list(viewer: Viewer, paging: Paging) -> Reply<Page<SubscriptionView>> {
    let outbox = outbox(&viewer.desk)?;
    let visible = outbox.subscriptions.iter().filter(|(_, subscription)| may_see(&viewer, subscription));
    let page = paging.slice(visible, |(id, _)| **id)?;
    Ok(Json(page.try_map(|(id, subscription)| view(&viewer, *id, subscription))?))
}

async fn subscribe(
    WritingViewer(viewer): WritingViewer,
    Given(notices): Given<Notices>,
    Json(terms): Json<Terms>,
) -> Reply<SubscriptionView> {
    check_terms(&notices, &viewer, &terms)?;
    let (subscription, log_end) = (viewer.new_id(), viewer.desk.node.log().last_sequence().await?);
    let (project, person) = (viewer.project.clone(), viewer.person().clone());
    save(&notices, &viewer, subscription, Command::Subscribe { subscription, project, person, terms, log_end }).await
}

async fn show(viewer: Viewer, path: Path) -> Reply<SubscriptionView> {
    let (id, subscription) = find(&viewer, &path).await?;
    Ok(Json(view(&viewer, id, &subscription)?))
}

async fn amend(
    WritingViewer(viewer): WritingViewer,
    path: Path,
    Given(notices): Given<Notices>,
    Json(terms): Json<Terms>,
) -> Reply<SubscriptionView> {
    let subscription = find_own(&viewer, &path).await?;
    check_terms(&notices, &viewer, &terms)?;
    save(&notices, &viewer, subscription, Command::Amend { subscription, person: viewer.person().clone(), terms }).await
}

async fn unsubscribe(WritingViewer(viewer): WritingViewer, path: Path) -> Result<NoContent, Problem> {
    let found = find(&viewer, &path).await;
    if !viewer.is_repeat(&Outbox::stream())? {
        carry_out(&viewer, Command::Unsubscribe { subscription: found?.0 }).await?;
    }
    Ok(NoContent)
}

async fn send_test(WritingViewer(viewer): WritingViewer, path: Path) -> Reply<NoticeDelivery> {
    let (id, delivery) = (find_own(&viewer, &path).await?, viewer.new_id());
    let _place = viewer.desk.watch()?;
    let queued = carry_out(&viewer, Command::Test { subscription: id, delivery }).await?;
    let is_over = |outbox: &Outbox| {
        outbox.subscriptions.get(&id).is_none_or(|each| each.waiting.iter().all(|waiting| waiting.id != delivery))
    };
    let stream = Outbox::stream();
    let outbox =
        timeout(TEST_WAIT, viewer.desk.node.views().watch::<Outbox>(&stream, is_over)).await.unwrap_or(Ok(queued))?;
    let subscription = outbox.subscription(id)?;
    let forgotten = || Refusal::not_found("That test is no longer among the recent deliveries. Send another.");
    let found = subscription.deliveries().find(|each| each.id == delivery).ok_or_else(forgotten)?;
    Ok(Json(delivery_view(subscription, found, viewer.desk.node.clock().now())))
}

async fn deliveries(viewer: Viewer, path: Path, paging: Paging) -> Reply<Page<NoticeDelivery>> {
    let ((_, subscription), before) = (find(&viewer, &path).await?, paging.cursor::<u64>()?.unwrap_or(u64::MAX));
    let mut deliveries: Vec<_> = subscription.deliveries().filter(|delivery| delivery.revision < before).collect();
    deliveries.sort_unstable_by_key(|delivery| Reverse(delivery.revision));
    let page = paging.page(deliveries, |delivery| delivery.revision);
    Ok(Json(page.map(|delivery| delivery_view(&subscription, delivery, viewer.desk.node.clock().now()))))
}
