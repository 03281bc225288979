lead: editor
members: [numbers, wording]
