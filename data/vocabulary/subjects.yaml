# What prose can be about, and the facts that it is then read against. Every component is a subject
# already, as are `product` and `status`. Each language's file gives the words for the subjects;
# docs/review.md explains both.
#
#   beside   a hint of this subject counts only beside one of these; by default, beside any
#   suspect  a clause on this subject reads like a contradiction of `fact` if it has a phrase
#            of that list, with no negation (`says`) or with one (`denies`), `when` the fact has
#            this value or `unless` it has

product:
  facts: [components.skill.effect, components.runtime.status, legal.assurance]
  suspect:
    - { says: enforces, fact: components.runtime.status, unless: released }
status: # Declared, so that "coming soon" reopens a passage even where it names no component.
  beside: [product]
  facts: [components.*.status]
skill:
  facts: [components.skill.status, components.skill.effect]
  suspect:
    - { says: enforces, fact: components.skill.effect, when: advisory }
check:
  facts: [components.check.status, components.check.effect]
  suspect:
    - { says: enforces, fact: components.check.effect, when: advisory }
download:
  beside: [skill, product]
  facts: [components.skill.distribution]
  suspect:
    - { says: downloadable, fact: components.skill.distribution, when: withheld }
    - { denies: withheld, fact: components.skill.distribution, when: download }
price:
  facts: [components.skill.price, components.check.price, components.check.access, product.accounts]
  suspect:
    - { says: paid, fact: components.check.price, when: free }
licence:
  facts: [components.skill.licence]
data:
  facts: [components.skill.network, components.check.retention, components.check.telemetry]
credentials:
  facts: [components.skill.credentials, limits.credential_scan]
  suspect:
    - { says: complete, fact: limits.credential_scan, when: heuristic }
log:
  facts: [limits.log_evidence, limits.log_truncation]
  suspect:
    - { says: evidence, fact: limits.log_evidence, when: none }
receipt:
  facts: [components.check.receipts, limits.receipt]
assurance:
  facts: [legal.assurance]
  suspect:
    - { says: certified, fact: legal.assurance, when: none }
trademark:
  facts: [legal.trademark]
  suspect:
    - { says: registered, fact: legal.trademark, unless: registered }
name:
  beside: [product]
  facts: [product.name_origin]
  suspect:
    - { says: derived, fact: product.name_origin, when: coined }
support:
  facts: [product.support]
hosting:
  facts: [components.check.front, components.check.nostr]
answers:
  facts: [rules.faults, rules.default, rules.expired, rules.notes]
reach:
  facts: [limits.totals, limits.prefixes, limits.not_built]
