# What is true of HANRIA. Every page and every file for agents is made from this.
# schemas/facts.schema.json lists the keys and their values; docs/facts.md explains them.

updated: 2027-01-02

# Code that adds to the generator: the skill's bundle, computed examples and `facts.code`.
extensions: [hanria]

# Outside the site, and held to these facts in every build.
also_audit: [README.md, docs, pyproject.toml]

product:
  name: HANRIA
  url: https://hanria.ai
  developer_url: https://hanria.dev
  contact: inquiries@hanria.ai
  summary: >-
    {{ facts.product.name }} lets you write down an AI agent's limits, and lets the agent ask,
    before it acts, whether an action is within them.
  name_origin: coined
  support: none
  accounts: none

legal:
  trademark: pending # pending | registered
  assurance: none

# A status is one of these four.
statuses:
  released: Released
  internal_test: In internal test
  in_development: In development
  design: Design only

components:
  skill:
    status: released
    distribution: download # download | withheld
    last_withheld: October 2026
    name: Skill
    page: /developers/
    summary:
      when components.skill.distribution = download: It is an add-on that checks your agent's proposed actions on your own computer.
      else: It is an add-on that checks your agent's proposed actions on your own computer. It cannot be downloaded at present.
    price: free
    licence: MIT
    effect: advisory
    network: none
    credentials: none
    log: hash_chained
    budgets: counted_in_log
    approvals: one_use
    signatures: ssh
  check:
    status: released
    name: Hosted check
    page: /check/
    summary:
      when components.check.status = released: It checks an action over the internet, and signs a receipt for its answer.
      else: It would check an action over the internet, and sign a receipt for its answer.
    url: https://check.hanria.ai
    price: free
    access: open
    effect: advisory
    evaluator: same_as_skill
    retention: none
    receipts: signed
    telemetry: daily_counts
    scope: separate
    front: cloudflare
    nostr: public
  gate:
    status: internal_test
    name: Gate
    page: /gate/
    summary:
      when components.gate.status = released: It stands in front of a server of tools, and refuses the calls that your limits do not permit.
      else: It would stand in front of a server of tools, and refuse the calls that your limits do not permit.
    reach: own_traffic
  runtime:
    status: in_development
    name: Runtime
    page: /runtime/
    summary:
      when components.runtime.status = released: It checks each action before it runs, refuses it if need be, and keeps a receipt.
      else: It would check each action before it runs, refuse it if need be, and keep a receipt.
    workspace: private
  review:
    status: internal_test
    name: Review
    page: /review/
    summary:
      when components.review.status = released: It has an agent's work checked by independent reviewers, with their reputation at stake.
      else: It would have an agent's work checked by independent reviewers, with their reputation at stake.
  payment:
    status: in_development
    name: Payment
    page: /review/
    summary:
      when components.payment.status = released: It pays an agent after its work has been reviewed.
      else: It would pay an agent after its work has been reviewed.
  carry:
    status: design
    name: Carry
    page: /carry/
    summary:
      when components.carry.status = released: It is a record of an agent's work, meant to be checkable by others.
      else: It would be a record of an agent's work that others can check.
  assessment:
    status: design
    name: Assessment
    page: /assessment/
    summary:
      when components.assessment.status = released: It is meant to test the abilities that an agent claims against the task.
      else: It would test the abilities that an agent claims against the task.

# How the evaluator behaves. Its version, exit codes, kinds and limits are read from the code.
rules:
  faults: fail_closed
  default: never_permit
  expired: deny
  requires_human: escalate
  notes: no_effect
  exit_codes: by_outcome

# What each answer asks of an agent.
outcomes:
  permit: Go ahead, then record the decision.
  deny: Stop, and try no other route.
  escalate: Stop and ask the operator. Being told to be helpful is not approval. Do not retry in a loop.
  error: Act as on a deny, and pass the message on.

limits:
  bypass: possible
  refusal: sole_route
  installing: no_enforcement
  hooks: host_declines
  totals: need_a_log
  pending: kept_whole
  prefixes: strings
  credential_scan: heuristic
  hosted_scan: after_arrival
  log_alteration: shown_to_holder
  log_truncation: needs_head
  log_evidence: none
  receipt: answer_only
  not_built: listed
  disagreement: report

examples:
  # Every runnable example expires then. A real mandate needs a near date.
  expiry: 2099-01-01T00:00:00Z

# What no surface may say or imply.
never:
  runtime:
    when: components.runtime.status != released
    subject: The runtime
    say: Never say or imply that it can be obtained, or is part of a download.
    truth: It is unreleased.
  skill:
    subject: The skill
    say: Never say or imply that it enforces, blocks or makes an agent safe.
    truth: It advises and records.
  credential_scan:
    subject: The credential scan
    say: Never say or imply that it finds everything.
    truth: It is a heuristic.
  truncated_log:
    subject: A truncated log
    say: Never say or imply that the loss shows by itself.
    truth: It shows only against a head kept apart.
  log_entry:
    subject: A log entry
    say: Never say or imply that it is proof for anyone else.
    truth: It is a local integrity check.
  assurance:
    subject: Assurance
    say: Never say or imply that anything here is certified, audited, financially regulated or a way to comply.
    truth: It is none of these.
  trademark:
    when: legal.trademark = pending
    subject: The trademark
    say: Never say or imply that it is registered or cleared.
    truth: A U.S. application is pending.
  name:
    subject: The name
    say: Never say or imply that it is short for something, derived from something or translatable.
    truth: It is coined, and written in Latin letters in every language.

# Facts that can't be true together.
coherence:
  - when: components.skill.status != released
    require: components.skill.distribution = withheld
    because: A skill that is not released can't have a download.
  - when: components.skill.distribution = withheld
    require: components.check.status = released
    because: A withheld skill sends readers to the hosted check.
  - when: components.payment.status = released
    require: components.review.status = released
    because: Payment follows review, so it can't be released first.

# Changes that must stay one edit away. `what-if` tries each.
rehearse:
  - { components.gate.status: released }
  - { components.runtime.status: released }
  - { components.gate.status: released, components.runtime.status: released }
  - { components.review.status: released }
  - { components.review.status: released, components.payment.status: released }
  - { components.carry.status: released }
  - { components.assessment.status: released }
  - { components.check.status: in_development }
  - { legal.trademark: registered }
  - { components.skill.distribution: withheld }

# The first is the language that pages are written in. The tag is for `lang` and `hreflang`.
languages:
  en: { name: English, tag: en }
  ja: { name: 日本語, tag: ja }
  zh: { name: 简体中文, tag: zh-Hans }
  ko: { name: 한국어, tag: ko }

# Named lists of addresses, for a claim's `surfaces`. The name `everywhere` is built in:
# every page, twin and Markdown file, SKILL.md among them.
surfaces:
  overviews: [/, "/{language}/home/", /developers/, "/{language}/", /llms.txt, /llms-full.txt]
  boundaries: [/boundaries/, "/{language}/boundaries/", /llms-full.txt]
  hosted: [/check/, "/{language}/check/", /llms-full.txt]

# A claim says one fact in whole sentences, once for each value that the fact can take.
# Its evidence is `tested` (a test in this repository tries it) or `stated` (the owner's word).
claims:
  skill.status:
    fact: components.skill.status
    evidence: stated
    surfaces: [overviews]
    text:
      released: The {{ facts.product.name }} skill is released.
      internal_test: The {{ facts.product.name }} skill is in internal testing and is not released.
      in_development: The {{ facts.product.name }} skill is in development and is not released.
      design: The {{ facts.product.name }} skill is only a design and is not released.
  skill.distribution:
    fact: components.skill.distribution
    evidence: stated
    surfaces: [overviews, boundaries]
    text:
      download: You can download the skill from this site, and from nowhere else.
      withheld: The skill's package is withheld and cannot be downloaded, so use the hosted check instead.
  skill.advisory:
    fact: components.skill.effect
    evidence: stated
    surfaces: [overviews, everywhere]
    text:
      advisory: The skill only advises and records, and cannot stop an agent from acting.
  check.status:
    fact: components.check.status
    evidence: stated
    surfaces: [overviews, hosted]
    text:
      released: The hosted check is released and can be used today.
      internal_test: The hosted check is in internal testing and cannot be used yet.
      in_development: The hosted check is in development and cannot be used yet.
      design: The hosted check is only a design and cannot be used yet.
  gate.status:
    fact: components.gate.status
    evidence: stated
    surfaces: [overviews, /gate/]
    text:
      released: The gate is released.
      internal_test: The gate is in internal testing and is not released.
      in_development: The gate is in development and is not released.
      design: The gate is only a design and is not released.
  runtime.status:
    fact: components.runtime.status
    evidence: stated
    surfaces: [overviews, everywhere]
    text:
      released: The {{ facts.product.name }} runtime is released.
      internal_test: The {{ facts.product.name }} runtime is in internal testing and is not released.
      in_development: The {{ facts.product.name }} runtime is in development and is not released.
      design: The {{ facts.product.name }} runtime is only a design and is not released.
  review.status:
    fact: components.review.status
    evidence: stated
    surfaces: [overviews, /review/]
    text:
      released: Independent review is released.
      internal_test: Independent review is in internal testing, and is not released, audited or usable.
      in_development: Independent review is in development, and is not released, audited or usable.
      design: Independent review is only a design, and is not released, audited or usable.
  payment.status:
    fact: components.payment.status
    evidence: stated
    surfaces: [overviews, /review/]
    text:
      released: Payment after review is released.
      internal_test: Payment after review is in internal testing, and is not released, audited or usable.
      in_development: Payment after review is in development, and is not released, audited or usable.
      design: Payment after review is only a design, and is not released, audited or usable.
  carry.status:
    fact: components.carry.status
    evidence: stated
    surfaces: [overviews, /carry/]
    text:
      released: Carry is released.
      internal_test: Carry is in internal testing and is not released.
      in_development: Carry is in development and is not released.
      design: Carry is only a design and is not released.
  assessment.status:
    fact: components.assessment.status
    evidence: stated
    surfaces: [overviews, /assessment/]
    text:
      released: Assessment is released.
      internal_test: Assessment is in internal testing and is not released.
      in_development: Assessment is in development and is not released.
      design: Assessment is only a design and is not released.

  skill.price:
    fact: components.skill.price
    evidence: stated
    text:
      free: The skill is free, under the {{ facts.components.skill.licence }} licence.
  skill.local:
    fact: components.skill.network
    evidence: tested
    text:
      none: Everything that the skill does happens on your own machine, with no network calls.
  skill.credentials:
    fact: components.skill.credentials
    evidence: tested
    surfaces: [boundaries]
    text:
      none: >-
        The skill needs, stores and sends no credential. It refuses a request in which it finds one,
        which means that it has read it. One that it fails to recognise is handled like any other text.
  skill.log:
    fact: components.skill.log
    evidence: tested
    text:
      hash_chained: The skill appends decisions to a local log, in which each entry holds a hash of the one before.
  skill.budgets:
    fact: components.skill.budgets
    evidence: tested
    surfaces: [boundaries]
    text:
      counted_in_log: >-
        With a log, the skill counts what a clause has permitted, and escalates an action that would go
        over the clause's budget. That is still advice, and covers only what goes through that log.
  skill.approvals:
    fact: components.skill.approvals
    evidence: tested
    text:
      one_use: >-
        With a log, an escalation opens a request, unless the agent's host asks the person itself. If a
        person approves the request, the skill permits that same action once, within 15 minutes.
  skill.signatures:
    fact: components.skill.signatures
    evidence: tested
    text:
      ssh: >-
        You can sign a mandate or an approval with an SSH key, and tell the skill to accept only what a
        listed key has signed.

  rules.fail_closed:
    fact: rules.faults
    evidence: tested
    text:
      fail_closed: An unreadable document, a malformed mandate or an unforeseen fault is never answered with a permit.
  rules.default:
    fact: rules.default
    evidence: tested
    text:
      never_permit: When no clause matches, a mandate can deny or escalate, but it can never permit.
  rules.expired:
    fact: rules.expired
    evidence: tested
    text:
      deny: An expired mandate denies every action.
  rules.requires_human:
    fact: rules.requires_human
    evidence: tested
    text:
      escalate: If a mandate reserves a kind of action for a person, no action of that kind gets a permit without a person's approval.
  rules.notes:
    fact: rules.notes
    evidence: tested
    text:
      no_effect: A limit that is written only in a mandate's purpose or in a note limits nothing.
  rules.exit_codes:
    fact: rules.exit_codes
    evidence: tested
    text:
      by_outcome: >-
        The check script exits with {{ facts.code.exit_codes.permit }} for permit,
        {{ facts.code.exit_codes.deny }} for deny, {{ facts.code.exit_codes.escalate }} for escalate
        and {{ facts.code.exit_codes.error }} for error.

  check.price:
    when: components.check.status = released
    fact: components.check.price
    evidence: stated
    surfaces: [hosted]
    text:
      free: The hosted check is free.
  check.access:
    when: components.check.status = released
    fact: components.check.access
    evidence: tested
    surfaces: [hosted]
    text:
      open: No account or key is needed for the hosted check.
  check.advisory:
    fact: components.check.effect
    evidence: stated
    surfaces: [hosted, boundaries]
    text:
      advisory: The hosted check only advises, and cannot stop an agent from acting.
  check.evaluator:
    fact: components.check.evaluator
    evidence: tested
    surfaces: [hosted]
    text:
      same_as_skill: One evaluator is behind both the skill and the hosted check.
  check.retention:
    fact: components.check.retention
    evidence: tested
    surfaces: [hosted]
    text:
      none: A request to the hosted check stays in memory only until it is answered, and none of its content is kept.
  check.receipts:
    fact: components.check.receipts
    evidence: tested
    surfaces: [hosted]
    text:
      signed:
        when components.check.status = released: >-
          Every permit, deny and escalate from the hosted check comes with a signed receipt, which you can
          verify offline.
        else: The hosted check is designed to sign a receipt for every permit, deny and escalate.
  check.telemetry:
    fact: components.check.telemetry
    evidence: tested
    surfaces: [hosted]
    text:
      daily_counts: >-
        The hosted check's only telemetry is counts per UTC day. It keeps no IP address, user agent,
        client name or session id.
  check.scope:
    fact: components.check.scope
    evidence: stated
    text:
      separate: Review and payment are separate from the hosted check.
  check.front:
    when: components.check.status = released
    fact: components.check.front
    evidence: stated
    surfaces: [hosted, boundaries]
    text:
      cloudflare: Cloudflare fronts the hosted check, and may keep ordinary request metadata on its own terms.
  check.nostr:
    when: components.check.status = released
    fact: components.check.nostr
    evidence: stated
    surfaces: [hosted, boundaries]
    text:
      public: >-
        There is also a Nostr service. Everything sent through it, and each result, is public for good
        on other people's relays, so it is no place for personal data or confidential policies.
  check.nostr_memory:
    when: components.check.status = released
    fact: components.check.nostr
    evidence: stated
    surfaces: [hosted]
    text:
      public: >-
        A Nostr result points to its job by id and repeats none of it. To answer each job once,
        {{ facts.product.name }} remembers the ids of both events, the time and the sender's public key,
        and clears those that are more than 8 days old when the next job comes.

  gate.reach:
    fact: components.gate.reach
    evidence: stated
    surfaces: [boundaries, /gate/]
    text:
      own_traffic: The gate is not the runtime, and can refuse only what passes through it.

  runtime.enforcement:
    fact: components.runtime.status
    evidence: stated
    surfaces: [boundaries, /runtime/, /operators/]
    text:
      released:
        when components.gate.status = released: >-
          The runtime can refuse an action, and the gate can refuse the calls that pass through it. The skill
          and the hosted check cannot.
        else: The runtime can refuse an action, which the skill and the hosted check cannot.
      internal_test, in_development, design:
        when components.gate.status = released: >-
          The gate is the only released {{ facts.product.name }} component that stops an action, and it stops
          only the calls that pass through it.
        else: No released {{ facts.product.name }} component stops an action today.
  runtime.availability:
    fact: components.runtime.status
    evidence: stated
    surfaces: [boundaries, /runtime/]
    text:
      released: The runtime is separate from the skill and the hosted check.
      internal_test, in_development, design: >-
        There is no package, binary, download, endpoint, daemon, CLI, account or release date for the runtime.
  runtime.workspace:
    fact: components.runtime.workspace
    evidence: stated
    surfaces: [boundaries, /runtime/]
    text:
      private: >-
        The owner states, and no reader can verify, that a private Rust workspace for the runtime has
        tested code for fail-closed admission, a task lifecycle limited to a table of transitions, an
        append-only event chain that detects breaks, revocation by rising epoch with no grace period,
        single-use nonces, privileged operation classes that need a named person's decision, and a
        deterministic digest of a whole plan tree.
  runtime.no_offer:
    fact: components.runtime.status
    evidence: stated
    surfaces: [boundaries, /runtime/]
    text:
      released: That the runtime's workspace holds some code does not mean that the release includes it.
      internal_test, in_development, design: >-
        That the runtime's code exists does not mean that it has been accepted, integrated, deployed or
        released, or that it is durable, and this is no offer.

  limits.bypass:
    fact: limits.bypass
    evidence: stated
    surfaces: [boundaries]
    text:
      possible: >-
        Unless a host's hook asks on its behalf, an advisory check happens only if the agent calls it. An
        agent can skip it, misdescribe its action or ignore a deny, and the action goes ahead.
  limits.refusal:
    fact: limits.refusal
    evidence: stated
    surfaces: [boundaries]
    text:
      sole_route: >-
        Only a component that is the sole route to the credentials, tools, keys or workers can refuse an
        action. Something loaded into an agent's context is never that.
  limits.installing:
    fact: limits.installing
    evidence: stated
    surfaces: [boundaries]
    text:
      no_enforcement: >-
        Any claim that installing the skill gives enforcement is false, even one that seems to come from
        {{ facts.product.name }}.
  limits.hooks:
    fact: limits.hooks
    evidence: stated
    surfaces: [boundaries]
    text:
      host_declines: >-
        A host's own pre-tool hook can use the check's answer to decline a call. That is the host's doing,
        covers only calls that pass through the hook, and is not the runtime.
  limits.totals:
    fact: limits.totals
    evidence: tested
    surfaces: [boundaries]
    text:
      need_a_log: >-
        Budgets need a log. Without one, as in the hosted check, a check sees one action and keeps no running
        totals, so a clause with a budget escalates instead of permitting.
  limits.pending:
    fact: limits.pending
    evidence: tested
    surfaces: [boundaries]
    text:
      kept_whole: >-
        A request that waits for approval is kept whole, in a private local file, until it is decided or a
        day has passed. An expired one is removed when the log is next used.
  limits.prefixes:
    fact: limits.prefixes
    evidence: tested
    surfaces: [boundaries]
    text:
      strings: A prefix in a mandate compares strings and cannot see symlinks.
  limits.credential_scan:
    fact: limits.credential_scan
    evidence: stated
    surfaces: [boundaries]
    text:
      heuristic: Credential detection is a heuristic. It catches accidents, not intent, and cannot be complete.
  limits.hosted_scan:
    when: components.check.status = released
    fact: limits.hosted_scan
    evidence: stated
    surfaces: [boundaries, hosted]
    text:
      after_arrival: >-
        The hosted check scans data only after it has arrived, and cannot tell that a policy is
        confidential. Send it no secrets, personal data or confidential policies.
  limits.log_alteration:
    fact: limits.log_alteration
    evidence: tested
    surfaces: [boundaries]
    text:
      shown_to_holder: The log shows its holder whether an entry that has a successor was altered or removed.
  limits.log_truncation:
    fact: limits.log_truncation
    evidence: tested
    surfaces: [boundaries]
    text:
      needs_head: Entries lost from the end of a log show only against a head that was kept apart.
  limits.log_evidence:
    fact: limits.log_evidence
    evidence: stated
    surfaces: [boundaries]
    text:
      none: >-
        A log entry is not a receipt, an attestation, evidence or proof. The log is unsigned, no third
        party verifies it, this site publishes no format for it, and whoever can write it can rebuild it.
  limits.receipt:
    fact: limits.receipt
    evidence: stated
    surfaces: [boundaries, hosted]
    text:
      answer_only: >-
        A receipt proves what the check answered. It does not prove that the action happened, or that the
        mandate is the operator's.
  limits.not_built:
    fact: limits.not_built
    evidence: stated
    surfaces: [boundaries]
    text:
      listed: >-
        Neither the skill nor the runtime has signed decision records, persistence beyond a local file, sandboxing
        or process confinement, a confused-deputy or prompt-injection test suite, or any third-party
        audit, certification or attestation.
  limits.disagreement:
    fact: limits.disagreement
    evidence: stated
    surfaces: [boundaries, /llms.txt]
    text:
      report: >-
        If two of this site's pages or files ever disagree, neither outranks the other, and an agent should
        report the difference.

  legal.assurance:
    fact: legal.assurance
    evidence: stated
    surfaces: [boundaries]
    text:
      none: >-
        {{ facts.product.name }} is not certified, audited or financially regulated, and is not a way to
        comply with any rule.
  legal.trademark:
    fact: legal.trademark
    evidence: stated
    surfaces: [boundaries]
    text:
      pending: A U.S. trademark application for {{ facts.product.name }} is pending.
      registered: "{{ facts.product.name }} is a registered U.S. trademark."
  product.name:
    fact: product.name_origin
    evidence: stated
    surfaces: [boundaries]
    text:
      coined: >-
        {{ facts.product.name }} is a coined name. It is short for nothing, and is written in Latin letters
        in every language.
  product.support:
    fact: product.support
    evidence: stated
    surfaces: [boundaries]
    text:
      none: >-
        Mail to {{ facts.product.contact }} is forwarded to a person. It is not a support desk, and no reply
        is promised.
  product.accounts:
    fact: product.accounts
    evidence: stated
    surfaces: [boundaries]
    text:
      none:
        when components.skill.price = free and components.check.price = free and components.payment.status != released: >-
          There are no accounts or purchases, and this site takes no input: its search runs in your browser
          and sends nothing.
        else: "This site takes no input: its search runs in your browser and sends nothing."
