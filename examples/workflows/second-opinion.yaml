# An analyst argues a case, a reader attacks it, and the same analyst task answers with its history intact.
# It needs the agents analyst and reader, and no person once it runs.
version: 1
name: second-opinion
description: A thesis, its strongest objections, and the thesis again.

inputs:
  question: { type: string, required: true, description: what to take a position on }

limits: { budget: 300, timeout: 30m }

steps:
  thesis:
    agent: analyst
    prompt: "Take a position on this, and give your reasons: ${{ inputs.question }}"

  objections:
    needs: [thesis]
    agent: reader
    timeout: 10m
    prompt: "Find the strongest objections to this position: ${{ steps.thesis.summary }}"
    output:
      schema:
        type: object
        properties:
          objections: { type: array, items: { type: string }, minItems: 1, maxItems: 5 }
        required: [objections]

  answer:
    needs: [objections]
    task: ${{ steps.thesis.task_id }}
    prompt: |
      Answer these objections, change your position where they are right, and write the result to opinion.md.
      ${{ steps.objections.output.objections }}
