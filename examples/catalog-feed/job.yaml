# New titles and a lifestyle image for each product, as feeds for Google and Meta.
input: catalog.csv
key: id

steps:
  copy:
    model: gpt-6-luna
    system: You write plain, accurate shop copy. Use only the facts that you are given.
    # Price and stock are left out, so that a change in them costs nothing.
    prompt: |
      Write a title for this product.

      Title: {{title}}
      Brand: {{brand}}
      Description: {{description | strip_html | truncate: 1500}}
    schema:
      type: object
      properties:
        title: { type: string, maxLength: 150 }
      required: [title]
    max_output_tokens: 2000
  photo:
    kind: image
    model: gpt-image-2.5-flare
    prompt: "{{title}} in use, in a sunlit room"
    images: "{{image_link}}"
    params: { size: 1024x1024, quality: low, output_format: jpeg }

media:
  dir: public/media
  public_url: https://shop.example.com/feeds/media

outputs:
  - path: public/google.tsv
    format: merchant
    mode: primary
    columns:
      id: "{{id}}"
      structured_title: "{{copy_title | default: title}}"
      description: "{{description | strip_html}}"
      link: "{{link}}"
      image_link: "{{image_link}}"
      lifestyle_image_link: "{{photo}}"
      availability: "{{availability}}"
      price: "{{price}}"
      brand: "{{brand}}"
  - path: public/meta.csv
    format: meta
    mode: supplemental
    columns:
      id: "{{id}}"
      title: "{{copy_title}}"
      additional_image_link: "{{photo}}"
