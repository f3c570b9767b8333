// A tuned Colly crawler that writes each page's title and text. Arguments: URL OUTPUT_FILE.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/gocolly/colly/v2"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// These two match CONCURRENCY and SKIPPED_EXTENSIONS in page_processor.py.
const concurrency = 16

var skippedExtensions = []string{".svg", ".png", ".gif", ".jpg", ".css", ".js"}

type page struct {
	URL   string `json:"url"`
	Title string `json:"title"`
	Text  string `json:"text"`
}

// extractContent traverses the tree once. OnHTML callbacks would traverse it once per selector.
func extractContent(root *html.Node) (title, text string, hrefs map[string]bool) {
	var words strings.Builder
	hrefs = map[string]bool{}
	for node := range root.Descendants() {
		if node.DataAtom == atom.A {
			for _, attribute := range node.Attr {
				if attribute.Key == "href" {
					href, _, _ := strings.Cut(attribute.Val, "#")
					hrefs[href] = true
				}
			}
		}
		if node.Type != html.TextNode {
			continue
		}
		switch node.Parent.DataAtom {
		case atom.Script, atom.Style:
		case atom.Title:
			if title == "" {
				title = node.Data
			}
		default:
			for word := range strings.FieldsSeq(node.Data) {
				words.WriteString(word)
				words.WriteByte(' ')
			}
		}
	}
	return title, strings.TrimSuffix(words.String(), " "), hrefs
}

func isInScope(url, root string) bool {
	for _, extension := range skippedExtensions {
		if strings.HasSuffix(url, extension) {
			return false
		}
	}
	return strings.HasPrefix(url, root)
}

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	root := os.Args[1]
	file, err := os.Create(os.Args[2])
	exitOnError(err)
	output := bufio.NewWriter(file)
	var outputMutex sync.Mutex

	collector := colly.NewCollector(colly.Async(), colly.MaxBodySize(0))
	collector.DisableCookies()
	// By default Go keeps only two connections to a host, and obeys proxy variables.
	collector.WithTransport(&http.Transport{MaxIdleConnsPerHost: concurrency})
	exitOnError(collector.Limit(&colly.LimitRule{DomainGlob: "*", Parallelism: concurrency}))

	// Colly checks for a duplicate only after it has started to set up the request.
	var seen sync.Map
	visitOnce := func(url string) {
		if _, isKnown := seen.LoadOrStore(url, true); !isKnown {
			// Visit rejects a URL that was already a redirect target, which is not a failure.
			_ = collector.Visit(url)
		}
	}
	collector.OnResponse(func(response *colly.Response) {
		if !strings.HasPrefix(response.Headers.Get("Content-Type"), "text/html") {
			return
		}
		tree, err := html.Parse(bytes.NewReader(response.Body))
		exitOnError(err)
		title, text, hrefs := extractContent(tree)
		base := response.Request.URL
		line, err := json.Marshal(page{base.String(), title, text})
		exitOnError(err)
		outputMutex.Lock()
		_, err = output.Write(append(line, '\n'))
		outputMutex.Unlock()
		exitOnError(err)
		for href := range hrefs {
			if url, err := base.Parse(href); err == nil && isInScope(url.String(), root) {
				visitOnce(url.String())
			}
		}
	})
	visitOnce(root)
	collector.Wait()
	exitOnError(output.Flush())
	exitOnError(file.Close())
}
