# From a photo and a datasheet to attributes, a category, copy in seven languages and pictures.
# docs/pipelines.md says how the steps wait for each other.
name: furniture
input: catalog.csv
key: id
budget_usd: 10

vars:
  voice: { file: voice.md }
  languages: { de: German, fr: French, es: Spanish, it: Italian, nl: Dutch, pl: Polish }

steps:
  attrs:
    model: gpt-6-luna
    prompt: "What are the colour and the main material of this product, and is it for outdoors? {{title}}"
    images: "{{image_link}}"
    files: "{{datasheet}}"
    schema: { file: attrs.json }
    max_output_tokens: 1000

  category:
    model: gemini-3.1-flash-lite
    prompt: "{{title}}, made of {{attrs_material}}{% if attrs_outdoor %}, for outdoors{% endif %}"
    # Google's whole taxonomy file works here too.
    choose_from: { file: categories.txt }
    max_output_tokens: 1000

  copy:
    model: claude-haiku-5-5
    system: "{{voice}}"
    examples:
      - prompt: "Write a title for STOOL OAK 45. Colour: natural. Material: oak. Category: Furniture > Stools."
        answer: Solid oak stool, 45 cm high
    prompt: "Write a title for {{title}}. Colour: {{attrs_colour}}. Material: {{attrs_material}}. Category: {{category}}."
    max_output_tokens: 1000
    # These are free, and read the stored answers: docs/checks.md.
    checks:
      - banned: [best, cheapest, sale, free shipping]
      - max_length: 150
    # Only a title that fails goes to the dearer model, with what is wrong with it.
    repair: { rounds: 1, model: claude-sonnet-5-5 }

  # These are six steps, from local_de to local_pl.
  local:
    for_each: { lang: [de, fr, es, it, nl, pl] }
    model: gpt-6-luna
    prompt: "Translate this product title into {{languages[lang]}}: {{copy}}"
    max_output_tokens: 1000

  packshot:
    kind: image
    model: gpt-image-2.5-flare
    prompt: "{{copy}}, alone on a white background"
    images: "{{image_link}}"
    params: { size: 1024x1024, quality: low, output_format: jpeg }

  scene:
    kind: image
    model: gpt-image-2.5-flare
    prompt: "This product {% if attrs_outdoor %}on a terrace{% else %}in a sunlit room{% endif %}"
    images: "{{packshot}}"
    params: { size: 1024x1024, quality: low, output_format: jpeg }

media:
  dir: public/media
  public_url: https://shop.example.com/feeds/media

outputs:
  - path: catalog.out.csv
  - path: public/google.tsv
    format: merchant
    columns:
      id: "{{id}}"
      structured_title: "{{copy}}"
      product_type: "{{category}}"
      additional_image_link: "{{packshot}}"
      lifestyle_image_link: "{{scene}}"
