# What is true of the product. Every page, llms.txt and facts.json is made from this.
# Keys of your own, such as `price`, are declared in schemas/facts.schema.json.

updated: 2027-01-04

product:
  name: Sprout
  url: https://sprout.example
  contact: hello@sprout.example
  summary: "{{ facts.product.name }} is for people who forget to water their plants."

# The values that a status can take, with their labels.
statuses:
  released: Released
  in_development: In development

components:
  app:
    status: released
    name: App
    summary:
      when components.app.status = released: Tells you which plants to water today.
      else: Would tell you which plants to water today.
    price: free
  pump:
    status: in_development
    name: Pump
    summary:
      when components.pump.status = released: Waters your plants while you are away.
      else: Would water your plants while you are away.

# Facts that can't be true together.
coherence:
  - when: components.pump.status = released
    require: components.app.status = released
    because: The app sets the pump's schedule.

# Changes that must stay one edit away. `hanria-site what-if` tries each.
rehearse:
  - { components.pump.status: released }

# The first is the language that pages are written in.
languages:
  en: { name: English, tag: en }

# Named lists of addresses. The build fails if one of a claim's surfaces leaves it out.
surfaces:
  overviews: [/, /status/, /llms.txt]

# A claim says one fact in a whole sentence, for each value that the fact can take.
claims:
  app.status:
    fact: components.app.status
    evidence: stated
    surfaces: [overviews]
    text:
      released: The {{ facts.product.name }} app is released.
      in_development: The {{ facts.product.name }} app is in development and is not released.
  app.price:
    fact: components.app.price
    evidence: stated
    surfaces: [overviews]
    text:
      free: The app is free.
      else: The app costs {{ facts.components.app.price }}.
  pump.status:
    fact: components.pump.status
    evidence: stated
    surfaces: [overviews]
    text:
      released: The {{ facts.product.name }} pump is released.
      in_development: The {{ facts.product.name }} pump is in development and is not released.
