//! The templates in `prompts/`. Text is logged as it was rendered, so a template can change freely.

macro_rules! templates {
    ($folder:literal: $($name:ident = $file:literal,)*) => {
        $(pub const $name: &str = include_str!(concat!("../prompts/", $folder, "/", $file, ".md")).trim_ascii_end();)*
    };
}

templates! {
    // A system prompt is a role, a mode and the rules, and then the agent's own instructions.
    "system":
    CHANNEL_CHAT = "channel_chat",
    CHAT = "chat",
    CHILD = "child",
    COMPLEX = "complex",
    GOAL = "goal",
    LEAD = "lead",
    QUERY = "query",
    RULES = "rules",
    SIMPLE = "simple",
}

templates! {
    // The first message, which is said again after each summary.
    "opening":
    ASK = "ask",
    ASSIGNMENT = "assignment",
    BEGIN_LEADING = "begin_leading",
    BUDGET = "budget",
    CONTRACT = "contract",
    DRAFT = "draft",
    EXPLORE = "explore",
    FIRING = "firing",
    PART_OF = "part_of",
    PLAN_TURN = "plan_turn",
    ROUTE = "route",
    RUN_PLAN = "run_plan",
    SUMMARY_SO_FAR = "summary_so_far",
    TASK = "task",
}

templates! {
    // What the runtime says later.
    "remarks":
    ANSWER_NOW = "answer_now",
    BUDGET_WARNING = "budget_warning",
    CLOSING = "closing",
    CUT_OFF = "cut_off",
    DECISIONS = "decisions",
    GO_ON = "go_on",
    LAST_TASK = "last_task",
    LIMIT_WARNING = "limit_warning",
    LOOPING = "looping",
    MORE_REPORTS = "more_reports",
    REPORTS = "reports",
    RESTORED = "restored",
    REVIEW_NOW = "review_now",
    SENT_BACK = "sent_back",
    SIGN_OFF_LAPSED = "sign_off_lapsed",
    SUMMARISE = "summarise",
    SUMMARISE_SHORTER = "summarise_shorter",
    TEAM_GOAL_EDITED = "team_goal_edited",
    TIME = "time",
    WRITE_UP = "write_up",
}
