version: 1
name: send-note
inputs:
  ticker: { type: string, required: true }
limits: { budget: 50, timeout: 168h }
steps:
  headline:
    agent: planner
    prompt: Write a headline for the desk's note on ${{ inputs.ticker }}.
  review:
    needs: [headline]
    human_review:
      title: Fit to send?
      summary: A sample review of the headline for ${{ inputs.ticker }}.
      feedback_target: { task: "${{ steps.headline.task_id }}" }
  send:
    needs: [review]
    agent: planner
    prompt: Send the note on ${{ inputs.ticker }}.
