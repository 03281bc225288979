# The Slack app, for Socket Mode. For signed HTTP, set socket_mode_enabled to false, and fill in the three addresses
# that are commented out. docs/slack.md has the steps.
display_information:
  name: Deskhand
  description: Give tasks to teams of AI agents, and follow them in a thread.
features:
  app_home:
    # Notices to a person arrive here.
    messages_tab_enabled: true
    messages_tab_read_only_enabled: true
  bot_user:
    display_name: Deskhand
    always_online: false
  slash_commands:
    - command: /task
      description: Give this channel's team a task
      usage_hint: "[--budget N] [--ask] GOAL, or status, pause, resume or stop"
      should_escape: true
      # url: https://desk.example/v1/slack
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - channels:history
      - channels:read
      - chat:write
      - commands
      - groups:history
      - groups:read
settings:
  event_subscriptions:
    # request_url: https://desk.example/v1/slack
    bot_events:
      - app_mention
      - message.channels
      - message.groups
  interactivity:
    is_enabled: true
    # request_url: https://desk.example/v1/slack
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
