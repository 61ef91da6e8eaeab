// The API's types, by the names that the scripts use. `npm run check` derives them from docs/openapi.json.

type Paths = import("../build/openapi").paths;
type Schemas = import("../build/openapi").components["schemas"];

type Account = Schemas["Account"];
type Detail = Schemas["Detail"];
type Effort = Account["effort"];
type Line = Schemas["Line"];
type Summary = Schemas["Summary"];
type Group = Schemas["Listed"]["group"];
type Message = Paths["/api/events"]["get"]["responses"][200]["content"]["text/event-stream"];

type Method = "get" | "post" | "put" | "delete";
type PathFor<M extends Method> = { [P in keyof Paths]: Paths[P][M] extends object ? P : never }[keyof Paths];
type Json<T> = T extends { content: { "application/json": infer Value } } ? Value : string;
type Output<O> = O extends { responses: infer R } ? Json<R[keyof R & (200 | 201)]> : never;
type Input<O> = O extends { parameters: { query?: infer Query }; requestBody?: infer Body }
  ? { id?: string; query?: Query; body?: Json<NonNullable<Body>> }
  : never;

type Child = Node | string | false | null | undefined;
type Tone = "accent" | "good" | "warn" | "bad" | "plain";
