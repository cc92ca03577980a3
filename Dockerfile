# docs/operations.md says how to run the image.
FROM node:22-slim AS build
WORKDIR /src
COPY . .
RUN npm ci --ignore-scripts && npm run generate && npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-slim
COPY --from=build /src/package.json /src/LICENSE /opt/kindred/
COPY --from=build /src/node_modules /opt/kindred/node_modules
COPY --from=build /src/dist /opt/kindred/dist
RUN chmod +x /opt/kindred/dist/kindred.js && ln -s /opt/kindred/dist/kindred.js /usr/local/bin/kindred \
  && install -d -o node -g node /data
USER node
WORKDIR /data
EXPOSE 8081
# Flags follow the image's name. The server refuses to start without --token-file or --allow-anonymous.
ENTRYPOINT ["kindred", "start", "--host-port", "0.0.0.0:8081", "--log-format", "json"]
