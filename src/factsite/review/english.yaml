# The English that any product's prose shares. A site's data/vocabulary/en.yaml adds to each list.
# Commas divide phrases. `a/b` is either word, `block*` any word that starts so, and `...` a few
# words. A phrase with a capital letter matches only in that case.

# Any of these ties a passage to its subject.
names:
  product: we, our, this product/service/platform/software
  status: >-
    works/usable/available today, not yet usable/released/available, generally available,
    it/it's/they/this/everything ... released/available/live/launched/shipped/shipping/ships/beta,
    now available/live/shipping/open, available/live/out now,
    ships/shipped/launched/launches today/now/this/last/next, public/open/private beta,
    early access, waitlist, general availability, production ready,
    download/install/try/get it ... today/now, coming soon, release date

# These count only beside a name, or on a page about a subject.
hints:
  status: releas*, launch*, availab*, usable, beta, today, yet, development, soon

# What a clause says, for telling suspects. `not` turns it round, and `doubt` lets it pass.
says:
  not: >-
    no, not, never, none, nothing, neither, nor, cannot, without, unreleased, unavailable, false,
    isn't/aren't/doesn't/don't/can't/won't/hasn't/haven't, rather than
  doubt: would, if, whether, until, unless, only, designed/meant/aims to, your own
  unreleased: >-
    unreleased, unavailable, not/isn't/aren't/hasn't released/available/usable/built/ready,
    not/isn't/aren't/hasn't yet/been released/available/usable/built, not/doesn't exist,
    no package/binary/download/release, nothing ... run/download/install, cannot/can't ... yet
  available: >-
    is/are/been/now released/available/live/launched/shipping, generally available, is out,
    download the, can download, public beta, open/opens to the public, start using, in production,
    can be used
  gone: retired, discontinued, shut down, waitlist, coming soon, in/under development
  paid: per month/year/call/seat, paid plan*/tier*, subscription*
  free: is/are/stays/remains free, free of charge, free to use, for free

# For the exact rules.
exact:
  # Words that may stand between an owner and its version, licence or price.
  joiners: >-
    s, is, are, was, now, at, the, a, an, its, just, only, from, current, currently, latest,
    package, bundle, source, code, free, and, open, under, released, distributed, published,
    available, licensed, licence, license, uses, ships, comes, has, GNU
  version: version, release, v
  charging: cost/costs, price*, charge*, fee, per, a month/year, monthly, subscription
  contact: contact, write/reach/email/mail us, write to, questions, inquiries, enquiries
