# Two agents read a company's results side by side, a person checks the figures, and a third agent writes the note.
# It needs the agents analyst, reader and writer.
version: 1
name: earnings-note
description: A reviewed client note on one company's latest results.

inputs:
  ticker: { type: string, required: true, description: the company's ticker }
  words: { type: integer, default: 250 }

limits: { budget: 500, timeout: 2h, max_tasks: 6, max_concurrency: 2 }

steps:
  figures:
    agent: analyst
    prompt: |
      Compare the latest quarter of ${{ inputs.ticker }} with the one before it.
      Use the market look-ups and the project's files, and say so where a figure is missing.
    output:
      schema:
        type: object
        properties:
          findings: { type: string }
          outlook: { enum: [better, unchanged, worse] }
        required: [findings, outlook]
        additionalProperties: false

  coverage:
    agent: reader
    prompt: In three sentences, sum up the recent headlines about ${{ inputs.ticker }}.

  check:
    needs: [figures, coverage]
    human_review:
      title: Are the ${{ inputs.ticker }} figures right?
      summary: |
        ${{ steps.figures.output.findings }}

        Outlook: ${{ steps.figures.output.outlook }}
      timeout: 1h
      feedback_target: { task: "${{ steps.figures.task_id }}" }

  note:
    needs: [check]
    agent: writer
    prompt: |
      Write a client note of at most ${{ inputs.words }} words to notes/${{ inputs.ticker }}.md.
      The checked figures: ${{ steps.figures.output.findings }}
      The coverage: ${{ steps.coverage.summary }}
