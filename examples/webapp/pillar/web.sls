web:
  workers: {{ 8 if grains.id == 'web1' else 4 }}
  sites:
    shop:
      port: 8080
      aliases: [www, store]
    admin:
      port: 8081
      allow: [10.0.0.0/8]
    legacy:
      port: 8082
      enabled: false
