default_budget: 200
delegation: true
# With true, a note needs the approval of someone other than the person whose access its task has.
second_approver: false
