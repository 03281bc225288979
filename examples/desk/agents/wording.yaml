description: Reads what management said, and what it stopped saying
instructions: |
  You compare the outlook and the risks with those of the last report. Quote the passages that changed.
