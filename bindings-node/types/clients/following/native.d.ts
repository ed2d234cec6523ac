declare namespace _exports {
    export { Native };
}
declare namespace _exports {
    namespace native {
        let discoveryOfEndpoint: (endpoint: string, pool?: string, interval?: number) => Handle;
        let discoveryOfName: (name: string, port: number, interval?: number) => Handle;
        let discoveryDelay: (rules: Handle) => number;
        let discoveryAsk: (engine: Handle, endpoint: string) => number;
        let discoveryRead: (rules: Handle, answer: string, client?: Handle) => string | null;
        let discoveryEnd: (rules: Handle, failure?: string) => string | null;
        let discoveryFailure: (rules: Handle) => string | null;
    }
}
export = _exports;
type Native = {
    discoveryOfEndpoint: (endpoint: string, pool?: string, interval?: number) => Handle;
    discoveryOfName: (name: string, port: number, interval?: number) => Handle;
    discoveryDelay: (rules: Handle) => number;
    discoveryAsk: (engine: Handle, endpoint: string) => number;
    discoveryRead: (rules: Handle, answer: string, client?: Handle) => string | null;
    discoveryEnd: (rules: Handle, failure?: string) => string | null;
    discoveryFailure: (rules: Handle) => string | null;
};
import type { Handle } from '../../addon';
